import * as z from 'zod';
import type { Kubelet } from '../../cluster/launch.ts';
import type { Taint } from '../../cluster/node.ts';
import { parseQuantity } from '../../cluster/quantity.ts';
import type { Resources } from '../../cluster/resources.ts';
import { makeLenient } from '../../primitives/errors.ts';

/** What one part of the user data states. */
export interface KubeletSettings extends Partial<Kubelet> {
  maxPodsExpression?: string | undefined;
}

export type Pair = [key: string, value: string];

export const podCount = makeLenient(z.coerce.number().int().positive());

export const table = z
  .record(z.string(), z.unknown())
  .catch({})
  .transform((entries) =>
    Object.entries(entries).flatMap(([key, values]) => [values].flat().map((value): Pair => [key, String(value)])),
  );

/** Later settings win. Taints add up, since a script may hold several that no one can choose between. */
export function mergeSettings(all: KubeletSettings[]): Kubelet & KubeletSettings {
  const merge = <Value>(pick: (each: KubeletSettings) => Record<string, Value> | undefined): Record<string, Value> =>
    Object.fromEntries(all.flatMap((each) => Object.entries(pick(each) ?? {})));
  const taints = new Map(all.flatMap(({ taints = [] }) => taints.map((each) => [`${each.key} ${each.effect}`, each])));
  return {
    labels: merge(({ labels }) => labels),
    taints: [...taints.values()],
    maxPods: all.findLast(({ maxPods }) => maxPods)?.maxPods,
    maxPodsExpression: all.findLast(({ maxPodsExpression }) => maxPodsExpression)?.maxPodsExpression,
    kubeReserved: merge(({ kubeReserved }) => kubeReserved),
    systemReserved: merge(({ systemReserved }) => systemReserved),
    evictionHard: merge(({ evictionHard }) => evictionHard),
  };
}

/** From a key and `value:Effect`. */
export function toTaints(pairs: Pair[]): Taint[] {
  return pairs.flatMap(([key, rest]) => {
    const [value, effect] = rest.split(':');
    return effect ? { key, value, effect } : [];
  });
}

export function toResources(pairs: Pair[]): Resources {
  const amounts = pairs.flatMap(([name, text]) => {
    const amount = parseQuantity(name, text);
    return amount === undefined || amount < 0 ? [] : [[name, amount]];
  });
  return Object.fromEntries(amounts);
}
