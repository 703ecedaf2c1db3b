import * as z from 'zod';
import type { ClusterSettings, Config } from '../../lib/config/schema.ts';
import { groupBy, toCanonical } from '../../lib/primitives/collections.ts';
import { explainUnanswered } from '../blueprint/checks.ts';
import { nameHook } from '../blueprint/names.ts';
import { describeHook, type PlainResource } from '../blueprint/provision.ts';
import { addComment, dependOn, renderResource, type Section, TAGS } from './blocks.ts';
import { renderOutput } from './outputs.ts';
import { readProperties, requireTypes } from './properties.ts';
import { derivePrefix, referToPrefix } from './site.ts';
import { call, hcl } from './values.ts';

const [ENTRY, HOOK] = ['AWS::EKS::AccessEntry', 'AWS::AutoScaling::LifecycleHook'];

const entry = z.strictObject({
  ClusterName: z.string(),
  PrincipalArn: z.string(),
  KubernetesGroups: z.array(z.string()),
});

const hookSettings = z.strictObject({
  LifecycleHookName: z.string(),
  LifecycleTransition: z.string(),
  HeartbeatTimeout: z.number(),
  DefaultResult: z.string(),
});
const hook = hookSettings.extend({ AutoScalingGroupName: z.string() });

export interface Provisioned extends PlainResource {
  /** The region that the module has to be in to make it. */
  onlyIn?: string | undefined;
}

/** Access entries by cluster and hooks by group, so that a change to one leaves the others alone. */
export function renderProvision(resources: Provisioned[], after: string[]): Section[] {
  requireTypes(resources, [ENTRY, HOOK]);
  const read = <Schema extends z.ZodObject>(type: string, schema: Schema) =>
    resources
      .filter(({ Type }) => Type === type)
      .map((resource) => ({ properties: readProperties(schema, resource), onlyIn: resource.onlyIn }));

  const entries = groupBy(read(ENTRY, entry), ({ properties }) => properties.KubernetesGroups.join());
  const hooks = groupBy(read(HOOK, hook), ({ properties }) => toCanonical(toHookAttributes(properties)));
  return [
    ...[...entries].map(([groups, alike]) => {
      const principals = gatherByRegion(alike, 'merge', (some) =>
        Object.fromEntries(some.map(({ ClusterName, PrincipalArn }) => [ClusterName, PrincipalArn])),
      );
      return renderResource(
        'aws_eks_access_entry.this',
        { for_each: principals },
        { cluster_name: hcl`each.key`, principal_arn: hcl`each.value`, kubernetes_groups: groups.split(',') },
        TAGS,
      );
    }),
    ...[...hooks.values()].flatMap((alike) => {
      const groups = gatherByRegion(alike, 'concat', (some) => some.map((each) => each.AutoScalingGroupName));
      return alike.slice(0, 1).map(({ properties }) => {
        const label = properties.LifecycleHookName.replace(/.*-/, '');
        const block = renderResource(
          `aws_autoscaling_lifecycle_hook.${label}`,
          { for_each: hcl`toset(${groups})` },
          { autoscaling_group_name: hcl`each.key`, ...toHookAttributes(properties) },
          dependOn(after),
        );
        return addComment('A hook holds instances, so it is made after what answers it, and removed before.', block);
      });
    }),
  ];
}

/**
 * For groups that are made beside the module. There is none where nothing would answer it. It depends on no resource,
 * since a group's create_before_destroy would spread to that, and most have a name that cannot be taken twice.
 */
export function renderHookOutput(config: Config, clusters: ClusterSettings[]): Section {
  const Properties = referToPrefix(describeHook(derivePrefix(config), 'terminate'), config);
  const value = toHookAttributes(readProperties(hookSettings, { id: 'TerminateHook', Properties }));
  const description = 'The terminate hook, for the initial lifecycle hooks of groups in clusters that enforce.';
  // Where it is provisioned, a stage that the hooks do not match is refused. Elsewhere they have to match in any stage.
  const name = nameHook(derivePrefix(config), 'terminate');
  const answers = (cluster: ClusterSettings): boolean =>
    !explainUnanswered(cluster, 'terminate', cluster.provision?.terminateHooks.length ? undefined : name);
  return clusters.some(answers) && renderOutput('terminate_hook', description, value);
}

function toHookAttributes(properties: z.output<typeof hookSettings>): object {
  return {
    name: properties.LifecycleHookName,
    lifecycle_transition: properties.LifecycleTransition,
    heartbeat_timeout: properties.HeartbeatTimeout,
    default_result: properties.DefaultResult,
  };
}

/** One collection, in which each region's part is empty everywhere else. */
function gatherByRegion<Properties>(
  items: { properties: Properties; onlyIn: string | undefined }[],
  join: 'merge' | 'concat',
  collect: (some: Properties[]) => object,
): unknown {
  const parts = [...groupBy(items, ({ onlyIn }) => onlyIn)].map(([region, some]) => {
    const part = collect(some.map(({ properties }) => properties));
    return region ? hcl`local.region != ${region} ? ${collect([])} : ${part}` : part;
  });
  return parts.length === 1 ? parts[0] : call(join, parts);
}
