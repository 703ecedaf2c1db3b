import { handlesEvents } from '../../lib/config/features.ts';
import type { ClusterConfig, ClusterSettings, Config } from '../../lib/config/schema.ts';
import { listSettings } from '../../lib/config/settings.ts';
import { findPolicy, isOurHook } from '../../lib/interruption/policy.ts';
import { parseArnRegion } from '../../lib/primitives/arn.ts';
import { groupBy } from '../../lib/primitives/collections.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import { HOOK_KINDS, type HookKind, isArn, type Names, nameHook } from './names.ts';
import type { Site } from './site.ts';

// Configurations that are well formed, and would do harm once deployed. Each check returns its problems.

export function refuse(problems: string[]): void {
  if (problems.length > 0) throw new InputError(problems.join(' '));
}

/** A hook that nobody completes holds every instance until it times out. Without a prefix, its name is not checked. */
export function findUnansweredHooks({ clusters }: Config, prefix?: string): string[] {
  return clusters.flatMap((cluster) =>
    HOOK_KINDS.filter((kind) => cluster.provision?.[`${kind}Hooks`].length).flatMap((kind) => {
      const why = explainUnanswered(cluster, kind, prefix && nameHook(prefix, kind));
      return why
        ? `${cluster.id} cannot have provision.${kind}Hooks, which would hold instances with nobody to release them: ${why}.`
        : [];
    }),
  );
}

export function explainUnanswered(
  cluster: ClusterSettings,
  kind: HookKind,
  name: string | undefined,
): string | undefined {
  if (cluster.modes.interruptions === 'observe') return 'it is in observe mode. Have its interruptions enforce first';
  if (!handlesEvents(cluster)) return 'its interruptions are off';
  if (kind === 'terminate' && findPolicy('terminate-hook', cluster.interruptions) === 'ignore')
    return 'its policy ignores them';
  return !name || isOurHook(name, cluster.interruptions) ? undefined : `its lifecycleHooks do not match "${name}"`;
}

export function findSwallowedWarnings(config: Config, queue: string | undefined): string[] {
  const passive = listSettings(config).filter((cluster) => !handlesEvents(cluster));
  if (!queue || !isArn(queue) || passive.length === 0) return [];
  return [
    `An existing queue cannot be adopted while a cluster is in observe mode or has its interruptions off (${passive.map(({ id }) => id).join(', ')}): ` +
      'Poolkeeper would take its warnings from whoever reads it now, and do nothing. Observe with a queue of its own first.',
  ];
}

export function findUnreadableQueue({ interruptionQueue: queue }: Names, site: Site): string[] {
  if (site.isDeferred(queue)) {
    const unclear =
      'The interruption queue is a token, which could be a name or an ARN. To adopt a queue, pass the queue itself, or Queue.fromQueueArn(...).';
    return /^\w/.test(queue) ? [] : [unclear];
  }
  const region = parseArnRegion(queue);
  if (!isArn(queue) || site.isDeferred(site.region) || region === site.region) return [];
  return [`The queue ${queue} is in ${region}, and a function can read only queues of its own region, ${site.region}.`];
}

/** The file alone cannot show that an entry with no region and one with the stack's own are one cluster. */
export function findRepeatedClusters({ clusters }: Config, site: Site): string[] {
  const locate = ({ name, roleArn, region = site.region }: ClusterConfig): string =>
    `${roleArn ? site.parseAccount(roleArn) : site.account} ${region} ${name}`;
  return [...groupBy(clusters, locate).values()]
    .filter((same) => same.length > 1)
    .map((same) => `${same.map(({ id }) => id).join(' and ')} are one cluster. Keep one entry.`);
}
