import { readPoolState } from '../../cluster/formats/pool-state.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { formatTarget } from '../../cluster/workload.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import { ignoreUnreadable } from '../../primitives/errors.ts';
import { planRaise } from '../../workloads/hpa-scaling.ts';
import { buildSpec, findOwnRaise, listDifferences, pickSpec } from '../../workloads/hpas.ts';
import type { WorkloadWrite } from '../../workloads/workload-plan.ts';
import type { WorkloadAction } from '../actions.ts';
import { hold } from '../blocker.ts';
import type { Undoing } from './undoing.ts';

export function undoWorkloads(
  { workloads: observed }: ClusterSnapshot,
  { id, owner, workloads }: ClusterConfig,
): Undoing[] {
  const { hpas = [], targets = [] } = observed ?? {};
  const toUndoing = (workload: string, action: WorkloadAction, intent: WorkloadWrite): Undoing => ({
    subject: { cluster: id, workload },
    action,
    on: 'workload',
    intent,
  });
  const raised = hpas.flatMap((hpa) => {
    const write = findOwnRaise(hpa, owner) && planRaise(hpa, { size: 0, reason: 'released', detail: undefined }, owner);
    return write ? toUndoing(hpa.name, write.action, write.intent) : [];
  });
  const steered = workloads.flatMap((workload): Undoing | [] => {
    const { name, target, min = 1, max = min } = workload;
    const known = hpas.find(
      (each) => each.owner === owner && each.name === name && each.namespace === target.namespace,
    );
    if (known && workload.hpa && !workload.hpa.existing) {
      const spec = buildSpec(workload, min, max);
      const detail = listDifferences(known, spec).join(', ');
      const action: WorkloadAction = {
        type: 'update-hpa',
        reason: 'released',
        target: `${known.namespace}/${name}`,
        detail,
        change: { before: pickSpec(known), after: spec },
      };
      return detail ? toUndoing(name, action, { manage: known, spec, known }) : [];
    }
    const { scale, state: text } = targets.find((each) => each.name === name) ?? {};
    const size = { from: scale?.desired ?? 0, to: ignoreUnreadable(readPoolState(text, name))?.signals?.before ?? 0 };
    if (scale && size.to > size.from)
      return toUndoing(
        name,
        { type: 'scale', reason: 'released', target: formatTarget(target), size },
        { scale: target, replicas: size.to },
      );
    const left = hold('left-as-it-is', 'it has no replicas, and nothing will raise them');
    return scale?.desired === 0 ? { subject: { cluster: id, workload: name }, on: 'nothing', action: left } : [];
  });
  return [...raised, ...steered];
}
