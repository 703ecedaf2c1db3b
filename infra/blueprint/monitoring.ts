import type { Config } from '../../lib/config/schema.ts';
import { listSettings } from '../../lib/config/settings.ts';
import { type Alarm, toAlarmResource } from './alarm.ts';
import { buildSilenceAlarm, buildUndeliveredAlarm, listProblemAlarms, listQueueAlarms } from './alarm-list.ts';
import { findOnlyCluster, isReachable } from './alarm-topics.ts';
import { planClusterAlarms } from './cluster-alarms.ts';
import { planDashboard } from './dashboard.ts';
import type { Names } from './names.ts';
import type { PlainResource } from './provision.ts';
import { splitByCluster } from './series.ts';
import type { Site } from './site.ts';

export interface Monitoring {
  resources: PlainResource[];
  warnings: string[];
}

const UNUSED_TOPICS = "deployment.monitoring is false, so no alarm tells the clusters' alarmTopicArns.";

/** The hub's alarms and its dashboard, beside so many `provisioned` resources. */
export function planHubMonitoring(config: Config, names: Names, site: Site, provisioned: number): Monitoring {
  const entries = listSettings(config);
  if (!config.deployment.monitoring)
    return { resources: [], warnings: entries.some((each) => each.alarmTopicArns?.length) ? [UNUSED_TOPICS] : [] };
  // With one cluster, a total is that cluster's. With more, a query tells them apart, however many they are.
  const cluster = findOnlyCluster(entries, site);
  const alarms = [
    ...listQueueAlarms(names),
    { ...buildSilenceAlarm(names), cluster },
    ...listProblemAlarms(names).map((alarm) => ({
      ...alarm,
      ...(cluster ? { cluster } : { series: splitByCluster(alarm.series) }),
    })),
  ];
  const parts = [planAlarms(alarms, config, names.prefix, site), planClusterAlarms(config, names, site, provisioned)];
  return {
    resources: [...parts.flatMap(({ resources }) => resources), planDashboard(names, site)],
    warnings: parts.flatMap(({ warnings }) => warnings),
  };
}

export function planMemberMonitoring(config: Config, prefix: string, undelivered: string, site: Site): Monitoring {
  return planAlarms(config.deployment.monitoring ? [buildUndeliveredAlarm(undelivered)] : [], config, prefix, site);
}

/** Alarms that tell the deployment's topics. */
function planAlarms(alarms: Alarm[], { deployment }: Config, prefix: string, site: Site): Monitoring {
  const topics = deployment.alarmTopicArns.filter((topic) => isReachable(topic, site));
  const tellsNobody = alarms.length > 0 && deployment.alarmTopicArns.length > 0 && topics.length === 0;
  return {
    resources: alarms.map((alarm) => toAlarmResource(alarm, prefix, topics)),
    warnings: tellsNobody ? [`No topic of alarmTopicArns is in ${site.region}, so the alarms there tell nobody.`] : [],
  };
}
