import * as z from 'zod';
import { parseQuantity } from '../cluster/quantity.ts';
import type { Resources } from '../cluster/resources.ts';
import { isResourceName } from '../cluster/resources.ts';
import { type LabelSelector, type Labels, NAME_KEY, selectorSchema, toSelector } from '../cluster/selector.ts';
import { instant } from '../primitives/time.ts';

// Fields that several kinds of object have.

export const CLUSTER_AUTOSCALER = 'cluster-autoscaler.kubernetes.io';
const DO_NOT_DISRUPT = ['poolkeeper.dev/do-not-disrupt', 'karpenter.sh/do-not-disrupt', 'karpenter.sh/do-not-evict'];

export const strings = z.record(z.string(), z.string()).default({});

/** A time that a client wrote. The API server admits years that ISO 8601 has no four digits for. */
export const clientTime = instant.optional().catch(undefined);

export const quantities = strings.transform((texts): Resources => {
  // The API server has checked them, so one that cannot be read is too large to be a number.
  const amounts = Object.entries(texts)
    .filter(([name]) => isResourceName(name))
    .map(([name, text]) => [name, parseQuantity(name, text) ?? Number.MAX_SAFE_INTEGER]);
  return Object.fromEntries(amounts);
});

export const labelSelector = z
  .object({ matchLabels: strings, matchExpressions: selectorSchema.default([]) })
  .transform(({ matchLabels, matchExpressions }): LabelSelector => [...toSelector(matchLabels), ...matchExpressions]);

export const nodeSelector = z
  .object({
    nodeSelectorTerms: z
      .array(z.object({ matchExpressions: selectorSchema.default([]), matchFields: selectorSchema.default([]) }))
      .nullish(),
  })
  .transform(({ nodeSelectorTerms }): LabelSelector[] =>
    (nodeSelectorTerms ?? []).map(({ matchExpressions, matchFields }) => [
      ...matchExpressions,
      ...matchFields.map((field) => ({ ...field, key: NAME_KEY })),
    ]),
  );

/** The key that protects an object. Whoever sets one to anything but "false" means to. */
export function findDoNotDisrupt({ annotations, labels }: { annotations: Labels; labels: Labels }): string | undefined {
  return DO_NOT_DISRUPT.find((key) => [annotations[key], labels[key]].some((value = 'false') => value !== 'false'));
}

const fields = z.record(z.string(), z.unknown());

/** The mapping at a path in an object of unknown shape, which is empty if there is none. */
export function readFields(value: unknown, path: readonly string[]): Record<string, unknown> {
  return path.reduce((within, key) => readFields(within[key], []), fields.safeParse(value).data ?? {});
}
