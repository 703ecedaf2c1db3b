import {
  DRAIN_KEY,
  DRAIN_TAINT,
  type DrainRecord,
  encodeRecord,
  findRecord,
  keepsCordon,
} from '../cluster/formats/drain-record.ts';
import type { Node, Taint } from '../cluster/node.ts';
import { formatPodName } from '../cluster/pod.ts';
import type { DrainDecision } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import type { Reason } from '../planner/reasons.ts';

const LOAD_BALANCER_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';
const OURS = 'poolkeeper';
const DRAINING: Taint = { key: DRAIN_TAINT, effect: 'NoSchedule' };
const OUT_OF_SERVICE: Taint = { key: 'node.kubernetes.io/out-of-service', value: 'nodeshutdown', effect: 'NoExecute' };

function isEmptied(record: DrainRecord | undefined): boolean {
  return keepsCordon(record?.phase) && record?.phase !== 'cordoned';
}

/**
 * Kubernetes detaches the volumes of a node that is out of service, which corrupts them unless the machine is off.
 * https://kubernetes.io/docs/concepts/cluster-administration/node-shutdown/#non-graceful-node-shutdown
 */
function isOutOfService(record: DrainRecord | undefined): boolean {
  return isEmptied(record) && record?.off === true && !record.refused;
}

/** The node with the given record and the marks that go with it. A mark that another writer set is never removed. */
export function applyRecord(node: Node, record: DrainRecord | undefined): Node {
  const owned = findRecord(node);
  const cordon = mark(keepsCordon(record?.phase), node.unschedulable, owned?.ownsCordon);
  const outOfService = mark(isOutOfService(record), hasTaint(node.taints, OUT_OF_SERVICE), owned?.ownsOutOfService);

  const { [DRAIN_KEY]: _phase, [LOAD_BALANCER_LABEL]: exclusion, ...labels } = node.labels;
  const mayTaint = !record?.refused || hasTaint(node.taints, DRAINING);
  const mayLabel = record?.refused?.marks !== 'taints and labels';
  if (record && mayLabel) labels[DRAIN_KEY] = record.phase;
  if (mark(isEmptied(record) && mayLabel, exclusion !== undefined, exclusion === OURS).present) {
    labels[LOAD_BALANCER_LABEL] = exclusion ?? OURS;
  }
  return {
    ...node,
    labels,
    unschedulable: cordon.present,
    taints: setTaint(
      setTaint(node.taints, DRAINING, keepsCordon(record?.phase) && mayTaint),
      OUT_OF_SERVICE,
      outOfService.present,
    ),
    drain: record && encodeRecord({ ...record, ownsCordon: cordon.ours, ownsOutOfService: outOfService.ours }),
  };
}

function mark(wanted: boolean, present: boolean, ours = false): { present: boolean; ours: true | undefined } {
  const anothers = present && !ours;
  return { present: wanted || anothers, ours: (wanted && !anothers) || undefined };
}

function hasTaint(taints: Taint[], { key }: Taint): boolean {
  return taints.some((taint) => taint.key === key);
}

function setTaint(taints: Taint[], taint: Taint, present: boolean): Taint[] {
  if (present) return hasTaint(taints, taint) ? taints : [...taints, taint];
  return taints.filter(({ key }) => key !== taint.key);
}

/** Why a node is uncordoned. */
export type Cancellation = Pick<Blocker, 'reason' | 'detail'>;

/** What writing one record over another does to the node. */
export function listMarkChanges(
  before: DrainRecord | undefined,
  after: DrainRecord | undefined,
  reason: Reason,
  cancellation: Cancellation = { reason: 'threat-passed' },
): DrainDecision[] {
  const actions: DrainDecision[] = [];
  const [was, is] = [keepsCordon(before?.phase), keepsCordon(after?.phase)];
  if (is && !was) actions.push({ type: 'cordon', reason });
  if (was && !is) actions.push({ type: 'uncordon', ...cancellation });
  if (before && !after && !was)
    actions.push({ type: 'record', reason: 'threat-passed', change: { before: { phase: before.phase }, after: null } });
  if (isOutOfService(after) && !isOutOfService(before))
    actions.push({ type: 'mark-out-of-service', reason: 'instance-off' });
  if (after?.phase === 'drained' && before?.phase !== 'drained')
    actions.push({ type: 'drained', reason: after.isUndrained ? 'kubelet-silent' : reason });
  return actions;
}

export function toCancellation({ reason, detail, pod }: Blocker): Cancellation {
  return { reason, detail: pod ? `${formatPodName(pod)}: ${detail}` : detail };
}
