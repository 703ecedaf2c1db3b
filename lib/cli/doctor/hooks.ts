import pMap from 'p-map';
import { HOOK_KINDS, nameHook } from '../../../infra/blueprint/names.ts';
import { describeHooks } from '../../aws/groups.ts';
import type { Group, HookDefinition } from '../../cluster/group.ts';
import { completesHooks } from '../../config/features.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { matchesHook } from '../../interruption/policy.ts';
import { observeGroups } from '../../providers/groups/find.ts';
import { findRules, identifyGroup } from '../../providers/kinds.ts';
import { type Deployment, type Finding, fail, pass, warn } from './check.ts';

export async function judgeHooks({ names }: Deployment, cluster: Cluster): Promise<Finding[]> {
  const { config, aws } = cluster;
  const groups = await pMap(
    await observeGroups(cluster),
    async (group) => ({ ...group, hooks: await describeHooks(aws, group.name) }),
    {
      concurrency: 2,
    },
  );
  const filterOurs = (hooks: HookDefinition[]): HookDefinition[] =>
    hooks.filter(({ name }) => matchesHook(name, config.interruptions));
  const joinNames = (some: Group[]): string => some.map(({ name }) => name).join(', ');
  const hooked = groups.filter(({ hooks }) => filterOurs(hooks).length > 0);

  if (!completesHooks(config)) {
    if (hooked.length === 0) return [pass('none of ours, and none is needed')];
    const detail = `${joinNames(hooked)}: a hook that lifecycleHooks matches holds instances, and this deployment does not act here`;
    const madeHere = hooked.some(({ hooks }) =>
      hooks.some(({ name, transition }) => name === nameHook(names.prefix, transition)),
    );
    return madeHere
      ? [fail(detail, 'Set "mode: enforce" with interruptions on, or delete the hook.')]
      : [warn(detail, 'Make sure that another deployment or handler completes it.')];
  }
  const lacks =
    (kind: HookDefinition['transition']) =>
    (group: Group): boolean =>
      !filterOurs(group.hooks).some(({ transition }) => transition === kind);
  const findings: Finding[] = [];
  for (const kind of HOOK_KINDS) {
    const asked = config.provision?.[`${kind}Hooks`] ?? [];
    const missing = asked.filter((name) => groups.filter((group) => group.name === name).every(lacks(kind)));
    if (missing.length > 0)
      findings.push(
        fail(
          `${missing.join(', ')}: the ${kind} hook that provision asks for is missing`,
          'Deploy again, and check the name of the group.',
        ),
      );
  }
  const unguarded = groups
    .filter(lacks('terminate'))
    .filter(
      (group) =>
        !findRules(identifyGroup(group)).drainsItself && !config.provision?.terminateHooks.includes(group.name),
    );
  if (unguarded.length > 0) {
    findings.push(
      warn(
        `${joinNames(unguarded)}: no terminate hook of ours, so a scale-in is not drained`,
        'List the groups under provision.terminateHooks, and deploy. Give one that Terraform replaces the hook in the output terminate_hook of the module.',
      ),
    );
  }
  return findings.length > 0 ? findings : [pass(hooked.length > 0 ? `on ${joinNames(hooked)}` : 'no group needs one')];
}
