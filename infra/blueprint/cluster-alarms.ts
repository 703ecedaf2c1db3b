import { createHash } from 'node:crypto';
import type { Config } from '../../lib/config/schema.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import { type Alarm, toAlarmResource } from './alarm.ts';
import { buildCombinedAlarm, buildSilenceAlarm, listProblemAlarms } from './alarm-list.ts';
import { checkRegions, listSubscribers, type Subscribers } from './alarm-topics.ts';
import { refuse } from './checks.ts';
import type { Names } from './names.ts';
import type { PlainResource } from './provision.ts';
import { narrowSeries } from './series.ts';
import type { Site } from './site.ts';

/** CloudFormation's 500 resources in a stack, less the most that the rest of a hub takes and a few for the user. */
const MAX_RESOURCES = 430;
/** A template takes 1 MB, and CDK's indentation and metadata add more than half to this. */
const MAX_CHARACTERS = 450_000;
/** A region takes 200 alarms on Metrics Insights queries, and others need some too. */
const MAX_QUERIES = 150;
/** Leaves room for the prefix and the word in the 255 characters of an alarm's name. */
const MAX_SUFFIX = 150;

/** The alarms that tell the clusters' own topics. They count towards the same limit as the `provisioned` resources. */
export function planClusterAlarms(
  config: Config,
  names: Names,
  site: Site,
  provisioned: number,
): { resources: PlainResource[]; warnings: string[] } {
  const { problems, warnings } = checkRegions(config, site);
  refuse(problems);
  const all = listSubscribers(config, site);
  const room = Math.max(0, MAX_RESOURCES - provisioned);
  const shared = all.filter(({ cluster }) => !cluster).length;
  const deferred = all.filter((each) => site.isDeferred(toSubject(each)));
  const plan = (alarms: Alarm[]): PlainResource[] =>
    all.flatMap((each) => {
      const suffix = buildSuffix(each, deferred.indexOf(each) + 1);
      return alarms.map((alarm) => toAlarmResource({ ...narrowAlarm(alarm, each), suffix }, names.prefix, each.topics));
    });
  const fits = (resources: PlainResource[]): boolean =>
    resources.length <= room &&
    resources.filter(({ Properties }) => Properties.Metrics).length <= MAX_QUERIES &&
    JSON.stringify(resources).length <= MAX_CHARACTERS;

  const separate = plan([buildSilenceAlarm(names), ...listProblemAlarms(names)]);
  if (fits(separate)) return { resources: separate, warnings };
  const combined = plan([buildCombinedAlarm(names)]);
  if (!fits(combined))
    throw new InputError(
      `The clusters' alarmTopicArns need ${all.length} alarms, ${shared} of them for several clusters. A stack has no room for those: this one takes ${room} at most, with ${MAX_QUERIES} for several clusters and ${MAX_CHARACTERS / 1000} kB in all. Let more clusters share a topic, or split the fleet.`,
    );
  const warning = `There is no room for five alarms for each of the clusters' own topics, so each gets one, ${names.prefix}-problems-..., and none for passes that have stopped.`;
  return { resources: combined, warnings: [...warnings, warning] };
}

function narrowAlarm(alarm: Alarm, { topics: [Topic], cluster }: Subscribers): Alarm {
  const series = narrowSeries(alarm.series, { Topic });
  // Passes are not filed by cluster, and a query would not miss a cluster that has stopped having any.
  if (alarm.isFloor) return { ...alarm, cluster, series };
  return {
    ...alarm,
    cluster,
    series: cluster ? narrowSeries(series, { Cluster: cluster }) : { ...series, across: ['Cluster'] },
  };
}

function toSubject({ cluster, topics: [topic] }: Subscribers): string {
  return cluster ?? topic;
}

/**
 * The logical id and the name change together, or CloudFormation would make a new alarm under a name that the old one
 * still has. So a token, which has no value to make an id of, goes by its `position` among the tokens in both.
 */
function buildSuffix(subscribers: Subscribers, position: number): NonNullable<Alarm['suffix']> {
  if (position > 0) return { id: `Token${position}`, name: `${subscribers.cluster ?? 'topic'}#${position}` };
  const subject = toSubject(subscribers);
  const id = createHash('sha256').update(subject).digest('hex').slice(0, 10);
  const name = subscribers.cluster ?? subject.split(':').slice(4).join(':');
  return { id, name: name.length > MAX_SUFFIX ? `${name.slice(0, MAX_SUFFIX)}-${id}` : name };
}
