import pMap from 'p-map';
import { HOOK_KINDS, hookName } from '../../../infra/blueprint/names.ts';
import { hookDefinitions } from '../../aws/groups.ts';
import type { Group, HookDefinition } from '../../cluster/group.ts';
import { completesHooks } from '../../config/features.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { matchesHook } from '../../interruption/policy.ts';
import { observeGroups } from '../../providers/groups/find.ts';
import { findRules, identifyGroup } from '../../providers/kinds.ts';
import { type Finding, failed, ok, type Patient, warning } from './check.ts';

export async function judgeHooks({ names }: Patient, cluster: Cluster): Promise<Finding[]> {
  const { config, aws } = cluster;
  const groups = await pMap(
    await observeGroups(cluster),
    async (group) => ({ ...group, hooks: await hookDefinitions(aws, group.name) }),
    {
      concurrency: 2,
    },
  );
  const ours = (hooks: HookDefinition[]): HookDefinition[] =>
    hooks.filter(({ name }) => matchesHook(name, config.interruptions));
  const namesOf = (some: Group[]): string => some.map(({ name }) => name).join(', ');
  const hooked = groups.filter(({ hooks }) => ours(hooks).length > 0);

  if (!completesHooks(config)) {
    if (hooked.length === 0) return [ok('none of ours, and none is needed')];
    const detail = `${namesOf(hooked)}: a hook that lifecycleHooks matches holds instances, and this deployment does not act here`;
    const madeHere = hooked.some(({ hooks }) =>
      hooks.some(({ name, transition }) => name === hookName(names.prefix, transition)),
    );
    return madeHere
      ? [failed(detail, 'Set "mode: enforce" with interruptions on, or delete the hook.')]
      : [warning(detail, 'Make sure that another deployment or handler completes it.')];
  }
  const lacks =
    (kind: HookDefinition['transition']) =>
    (group: Group): boolean =>
      !ours(group.hooks).some(({ transition }) => transition === kind);
  const findings: Finding[] = [];
  for (const kind of HOOK_KINDS) {
    const asked = config.provision?.[`${kind}Hooks`] ?? [];
    const missing = asked.filter((name) => groups.filter((group) => group.name === name).every(lacks(kind)));
    if (missing.length > 0)
      findings.push(
        failed(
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
      warning(
        `${namesOf(unguarded)}: no terminate hook of ours, so a scale-in is not drained`,
        'List the groups under provision.terminateHooks, and deploy.',
      ),
    );
  }
  return findings.length > 0 ? findings : [ok(hooked.length > 0 ? `on ${namesOf(hooked)}` : 'no group needs one')];
}
