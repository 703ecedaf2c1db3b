import * as z from 'zod';

// https://kubernetes.io/docs/concepts/overview/working-with-objects/labels/#label-selectors

export const labelsSchema = z.record(z.string(), z.string());
export type Labels = z.output<typeof labelsSchema>;

export const HOSTNAME_LABEL = 'kubernetes.io/hostname';
export const TYPE_LABEL = 'node.kubernetes.io/instance-type';
export const ZONE_LABEL = 'topology.kubernetes.io/zone';
export const OLD_ZONE_LABEL = 'failure-domain.beta.kubernetes.io/zone';
/** Stands for a node's name, so that `matchFields` is one more requirement. No label can have this key. */
export const NAME_KEY = '@name';

const requirementSchema = z.object({
  key: z.string(),
  operator: z.string(),
  values: z.array(z.string()).default([]),
});
export type Requirement = z.output<typeof requirementSchema>;

/** Requirements that must all hold. */
export const selectorSchema = z.array(requirementSchema);
export type LabelSelector = z.output<typeof selectorSchema>;

/** A label may be called "constructor", which every object seems to have. */
export function getLabel(labels: Labels, key: string): string | undefined {
  const value = labels[key];
  return typeof value === 'string' ? value : undefined;
}

export function toSelector(labels: Labels): LabelSelector {
  return Object.entries(labels).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
}

export function selects(selector: LabelSelector, labels: Labels): boolean {
  return selector.every((requirement) => holds(requirement, getLabel(labels, requirement.key)));
}

export function holds({ operator, values }: Requirement, value: string | undefined): boolean {
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  switch (operator) {
    case 'In':
      return values.includes(value);
    case 'NotIn':
      return !values.includes(value);
    case 'Gt':
      return parseInteger(value) > parseInteger(values[0]);
    case 'Lt':
      return parseInteger(value) < parseInteger(values[0]);
    default:
      return operator === 'Exists';
  }
}

function parseInteger(text = ''): number {
  return /^[+-]?\d+$/.test(text) ? Number(text) : Number.NaN;
}
