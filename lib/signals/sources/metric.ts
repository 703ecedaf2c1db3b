import { toLevel } from '../arithmetic.ts';
import type { SignalSource } from './source.ts';
import { defineLoadReader, defineReader, roundForDisplay } from './source.ts';

/** https://kubernetes.io/docs/tasks/run-application/horizontal-pod-autoscale/#algorithm-details */
export const followMetric: SignalSource = ({ metric }) => {
  if (!metric) return undefined;
  const { cloudWatch, prometheus, averageValue, utilization, value: level = 1, forecast } = metric;
  const query = cloudWatch ? { cloudWatch } : prometheus && { prometheus };
  const signal = `metric ${cloudWatch?.name ?? prometheus?.query}`;
  if (query && averageValue)
    return defineLoadReader({ signal, series: query, config: forecast, perReplica: averageValue }, (value) =>
      String(roundForDisplay(value)),
    );
  return defineReader(signal, query, ({ value, isPercent }, { extent }) => {
    if (!utilization)
      return { finding: `${roundForDisplay(value)}, against ${level}`, wants: toLevel(value / level, extent) };
    const percent = isPercent ? value : value * 100;
    return {
      finding: `${roundForDisplay(percent)}%, against ${utilization}%`,
      wants: toLevel(percent / utilization, extent),
    };
  });
};
