import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { planMonitoring } from '../../../infra/blueprint/monitoring.ts';
import { deriveNames } from '../../../infra/blueprint/names.ts';
import { parseConfig } from '../../../lib/config/load.ts';
import { COUNTS, MEASURES, METRIC_NAMESPACE } from '../../../lib/planner/metrics.ts';
import { HUB } from '../../sandbox/stacks/configs.ts';

const names = deriveNames(parseConfig('version: 1\nclusters: [{ name: a }]', 'a test'), {});
const resources = planMonitoring(names, [], HUB).map(({ Properties }) => Properties);
const alarms = resources.filter(({ AlarmName }) => AlarmName);
const graphed = JSON.parse(resources.at(-1).DashboardBody).widgets.flatMap(({ properties }) => properties.metrics);

test('every metric that the dashboard or an alarm names is one of ours', () => {
  const named = [
    ...alarms.filter(({ Namespace }) => Namespace === METRIC_NAMESPACE).map(({ MetricName }) => MetricName),
    ...graphed.filter(([namespace]) => namespace === METRIC_NAMESPACE).map(([, name]) => name),
    ...graphed.flatMap(([{ expression = '' }]) => /MetricName="(\w+)"/.exec(expression)?.[1] ?? []),
  ];
  expect(named).toEqual(expect.arrayContaining(['Passes', 'PodsEvicted', 'LimitUsage']));
  expect(named.filter((name) => !(name in COUNTS || name in MEASURES))).toEqual([]);
});

test('the alarms and the entries of the runbook point to each other', () => {
  const entries = readFileSync('docs/runbook.md', 'utf8').split('\n## ').slice(1);
  const linked = entries.flatMap((entry) => {
    const anchor = entry.split('\n')[0].toLowerCase().replaceAll(' ', '-');
    return [...entry.matchAll(/`PREFIX(-[\w-]+)`/g)].map(([, end]) => `${names.prefix}${end} ${anchor}`);
  });
  const described = alarms.map(
    (alarm) => `${alarm.AlarmName} ${/runbook.md#([\w-]+)/.exec(alarm.AlarmDescription)[1]}`,
  );
  expect(linked).toEqual(described);
});
