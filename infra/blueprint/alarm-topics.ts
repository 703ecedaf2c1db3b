import { toClusterId } from '../../lib/config/cluster-id.ts';
import type { ClusterSettings, Config } from '../../lib/config/schema.ts';
import { listSettings } from '../../lib/config/settings.ts';
import { parseArnRegion } from '../../lib/primitives/arn.ts';
import { groupBy, listDistinct } from '../../lib/primitives/collections.ts';
import type { Site } from './site.ts';

/** Topics that hear of the same clusters, and so can share their alarms. */
export interface Subscribers {
  topics: [string, ...string[]];
  /** The cluster's id, if they hear of only one. */
  cluster: string | undefined;
}

/** An alarm can tell only a topic of its own region. */
export function isReachable(topic: string, site: Site): boolean {
  return site.isDeferred(topic + site.region) || parseArnRegion(topic) === site.region;
}

/** The clusters' own topics. Those of the deployment are left out, since they hear of every cluster already. */
export function listSubscribers(config: Config, site: Site): Subscribers[] {
  const listed = listSettings(config).flatMap((entry) =>
    listDistinct(entry.alarmTopicArns ?? [])
      .filter((topic) => isReachable(topic, site) && !config.deployment.alarmTopicArns.includes(topic))
      .map((topic) => ({ topic, entry })),
  );
  const byTopic = groupBy(listed, ({ topic }) => topic);
  const alike = groupBy(byTopic, ([, uses]) => JSON.stringify(uses.map(({ entry }) => entry.id)));
  return [...alike.values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    const [topic, uses] = first;
    const entries = uses.map(({ entry }) => entry);
    return { topics: [topic, ...others.map(([each]) => each)], cluster: findOnlyCluster(entries, site) };
  });
}

/** The id that the functions will know the cluster by. Where it is made of tokens, the entry's own has stand-ins. */
export function findOnlyCluster([only, ...others]: ClusterSettings[], site: Site): string | undefined {
  if (!only?.name || others.length > 0) return undefined;
  const account = only.roleArn ? `${site.parseAccount(only.roleArn)}/` : '';
  return `${account}${toClusterId({ region: only.region, name: only.name })}`;
}

/** A team that nobody could page is refused. One that has a topic here as well may share its list with another region. */
export function checkRegions(config: Config, site: Site): { problems: string[]; warnings: string[] } {
  const misplaced = listSettings(config).flatMap(({ id, name, alarmTopicArns: all = [] }) => {
    const far = all.filter((topic) => !isReachable(topic, site));
    const owner = name && site.isDeferred(name) ? 'a cluster' : id;
    return far.length > 0 ? { owner, far: far.join(', '), isAll: far.length === all.length } : [];
  });
  const describe = (some: typeof misplaced): string[] =>
    [...groupBy(some, ({ far }) => far)].map(([far, same]) => {
      const owners = `${same[0]?.owner}${same.length > 1 ? ` and ${same.length - 1} more` : ''}`;
      return `The alarms of ${owners} cannot tell ${far}. They are in the hub's region, so alarmTopicArns needs topics in ${site.region}.`;
    });
  return {
    problems: describe(misplaced.filter(({ isAll }) => isAll)),
    warnings: describe(misplaced.filter(({ isAll }) => !isAll)),
  };
}
