import { toCarry, toLevel } from '../arithmetic.ts';
import type { SignalSource } from './source.ts';
import { defineReader, roundForDisplay } from './source.ts';

/** https://kubernetes.io/docs/tasks/run-application/horizontal-pod-autoscale/#algorithm-details */
export const followMetric: SignalSource = ({ metric }) => {
  if (!metric) return undefined;
  const { cloudWatch, prometheus, averageValue, utilization, value: level = 1 } = metric;
  const query = cloudWatch ? { cloudWatch } : prometheus && { prometheus };
  const reader = defineReader(
    `metric ${cloudWatch?.name ?? prometheus?.query}`,
    query,
    ({ value, isPercent }, extent) => {
      const shown = roundForDisplay(value);
      if (averageValue)
        return { finding: `${shown}, at ${averageValue} each`, wants: toCarry(value / averageValue, extent) };
      if (!utilization) return { finding: `${shown}, against ${level}`, wants: toLevel(value / level, extent) };
      const percent = isPercent ? value : value * 100;
      return {
        finding: `${roundForDisplay(percent)}%, against ${utilization}%`,
        wants: toLevel(percent / utilization, extent),
      };
    },
  );
  return { ...reader, scalesFromZero: averageValue !== undefined };
};
