import * as z from 'zod';
import { formatTarget, parseApiGroup } from '../cluster/workload.ts';
import { requireMatch } from './checks.ts';
import { steering } from './signals.ts';
import { count, MAX_SIZE } from './values.ts';

const objectName = requireMatch(
  /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/,
  'a Kubernetes name: lower-case letters, digits, "-" and "."',
);
const percent = count(1, 1000);

const target = z.strictObject({
  apiVersion: requireMatch(/^([a-z0-9][a-z0-9.-]*\/)?v[a-z0-9]+$/, 'an API version, such as apps/v1'),
  kind: requireMatch(/^[A-Z][A-Za-z0-9]*$/, 'a kind, such as Deployment'),
  namespace: objectName.optional(),
  name: objectName,
  resource: requireMatch(/^[a-z][a-z0-9-]*$/, 'the plural name of a resource, such as deployments').optional(),
});

const hpa = z
  .strictObject({ cpu: percent, memory: percent, existing: objectName })
  .partial()
  .refine(({ cpu, memory, existing }) => (existing === undefined) !== (cpu === undefined && memory === undefined), {
    error: 'needs either existing, or a percentage for cpu or memory',
  });

export const workload = z
  .strictObject({
    name: objectName,
    target,
    min: count(0, MAX_SIZE).optional(),
    max: count(0, MAX_SIZE).optional(),
    hpa: hpa.optional(),
    ...steering,
  })
  .superRefine(({ target, min, max, pin, hpa, signals = [] }, context) => {
    const refuse = (isWrong: unknown, path: (string | number)[], message: string): void => {
      if (isWrong) context.addIssue({ code: 'custom', path, message });
    };
    const isManaged = hpa && !hpa.existing;
    const asleep = 'cannot be 0, since an HPA keeps at least one replica';
    const anothers = "does not apply to another's HPA, of which only the minimum is raised";
    refuse(max === undefined && !hpa?.existing, [], 'needs a max');
    refuse((min ?? 0) > (max ?? MAX_SIZE), ['min'], 'must not be more than max');
    refuse(hpa && !target.namespace, ['target'], 'needs a namespace to have an HPA');
    for (const [key, value] of Object.entries({ min, max, pin })) refuse(isManaged && value === 0, [key], asleep);
    refuse(hpa?.existing && pin !== undefined, ['pin'], anothers);
    signals.forEach(({ reserved, window }, index) => {
      refuse(reserved, ['signals', index, 'reserved'], 'applies only to a pool');
      refuse(isManaged && window?.max === 0, ['signals', index, 'window', 'max'], asleep);
      refuse(hpa?.existing && window?.max !== undefined, ['signals', index, 'window', 'max'], anothers);
    });
  });

/** Two workloads with one target would take turns at resizing it. */
export function refuseSharedTargets(workloads: z.output<typeof workload>[], context: z.RefinementCtx): void {
  const ids = workloads.map(({ target }) => `${parseApiGroup(target)} ${formatTarget(target)}`);
  ids.forEach((id, index) => {
    const first = ids.indexOf(id);
    if (first < index)
      context.addIssue({
        code: 'custom',
        path: [index, 'target'],
        message: `is already that of ${workloads[first]?.name}`,
      });
  });
}
