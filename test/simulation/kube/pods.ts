import { hasLabels } from './selectors.ts';
import { Refusal, type Store, toTimestamp } from './store.ts';

// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/registry/core/pod/storage/eviction.go

export const isReady = ({ status }) =>
  status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;

export const isCovered = (pod, { metadata, spec }) =>
  pod.metadata.namespace === metadata.namespace && hasLabels(pod, spec.selector.matchLabels);

export function createPod(store: Store, { metadata, spec }) {
  return store.create('pods', {
    metadata,
    spec: { terminationGracePeriodSeconds: 30, priority: 0, ...spec },
    status: { phase: 'Pending' },
  });
}

/** A pod on a node stays until its kubelet has stopped it. A later deletion can only shorten its grace period. */
export function deletePod(store: Store, pod, { gracePeriodSeconds = undefined, preconditions = undefined } = {}) {
  const { metadata, spec } = pod;
  if (preconditions?.uid && preconditions.uid !== metadata.uid)
    throw new Refusal(409, `Precondition failed: UID in precondition: ${preconditions.uid}`);
  const earlier = metadata.deletionGracePeriodSeconds;
  const grace = spec.nodeName ? (gracePeriodSeconds ?? earlier ?? spec.terminationGracePeriodSeconds) : 0;
  if (grace === 0) return store.remove('pods', pod);
  if (grace >= earlier) return;
  const start = earlier ? Date.parse(metadata.deletionTimestamp) - earlier * 1000 : Date.now();
  const deletion = { deletionTimestamp: toTimestamp(start + grace * 1000), deletionGracePeriodSeconds: grace };
  store.update('pods', { ...pod, metadata: { ...metadata, ...deletion } });
}

export function evictPod(store: Store, pod, deleteOptions) {
  const isExempt = pod.metadata.deletionTimestamp || pod.status.phase !== 'Running';
  const [budget, another] = isExempt ? [] : store.list('poddisruptionbudgets').filter((each) => isCovered(pod, each));
  if (another) throw new Refusal(500, 'This pod has more than one PodDisruptionBudget');
  const { disruptionsAllowed = 0, currentHealthy, desiredHealthy } = budget?.status ?? {};
  const isSpare = !isReady(pod) && currentHealthy >= desiredHealthy && desiredHealthy > 0;
  if (budget && !isSpare) {
    if (disruptionsAllowed === 0) {
      const message = `The disruption budget ${budget.metadata.name} needs ${desiredHealthy} healthy pods and has ${currentHealthy} currently`;
      throw new Refusal(429, "Cannot evict pod as it would violate the pod's disruption budget.", {
        causes: [{ reason: 'DisruptionBudget', message }],
      });
    }
    const status = { ...budget.status, disruptionsAllowed: disruptionsAllowed - 1 };
    store.update('poddisruptionbudgets', { ...budget, status });
  }
  deletePod(store, pod, deleteOptions);
}
