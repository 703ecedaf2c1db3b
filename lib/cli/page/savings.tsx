import type { VNode } from 'preact';
import { formatMonthly } from '../../report/cost.ts';
import { describeEnd, describeSavings, formatSettings, listAddedSettings } from '../cost/describe.ts';
import type { ClusterCost } from '../cost/estimate.ts';
import { type Bar, Bars } from './bars.tsx';
import { Legend } from './chart.tsx';
import { Card, Missing } from './parts.tsx';

export function Savings(cluster: ClusterCost): VNode {
  const { scenarios, hourly: now, currency } = cluster;
  const [first] = scenarios;
  if (scenarios.every(({ hourly }) => hourly === undefined))
    return <Missing what="No savings were worked out" why={first?.unavailable ?? ''} />;
  const bars = scenarios.flatMap(({ name, hourly, saves = 0, lowerBound }): Bar | [] =>
    hourly === undefined
      ? []
      : {
          name,
          figure: `${formatMonthly(hourly, currency)}, ${describeSavings(saves, now, currency)}`,
          parts: [
            ['requested', hourly],
            ['saved', Math.max(0, saves)],
          ],
          tick: lowerBound,
        },
  );
  const added = listAddedSettings(cluster);
  return (
    <>
      <Card title="What it could cost, a month">
        <Bars
          label="Cost with each setting"
          bars={[{ name: 'now', figure: formatMonthly(now, currency), parts: [['requested', now]] }, ...bars]}
        />
        <Legend
          items={[
            ['requested', 'cost'],
            ['saved', 'saved'],
            ['text', 'lower bound', 'tick'],
          ]}
        />
        <dl class="outcomes">
          {scenarios.map((each) => (
            <>
              <dt>{each.name}</dt>
              <dd>
                {each.lowerBound === undefined
                  ? `No figure: ${each.unavailable}.`
                  : `${describeEnd(each)}. The lower bound is ${formatMonthly(each.lowerBound, currency)}.`}
              </dd>
            </>
          ))}
        </dl>
      </Card>
      <Card title="What to set, in the cluster's entry">
        {scenarios.map(
          ({ name, settings }, index) =>
            settings && (
              <>
                <p class="note">
                  For {name}
                  {index > 0 && ', on top of that'}
                </p>
                <pre>{formatSettings(added[index]).join('\n')}</pre>
              </>
            ),
        )}
      </Card>
    </>
  );
}
