import type { Dice } from '../../sandbox/dice.ts';
import { hasLabels } from './selectors.ts';
import { type Store, toTimestamp } from './store.ts';

/** How far its view of the Nodes may be behind, so that a pod can land on one that has just been cordoned. */
const LAG = 100;

const toMillicores = (cpu = '0') => (cpu.endsWith('m') ? Number.parseInt(cpu, 10) : 1000 * Number(cpu));
const findRequest = ({ spec }) => toMillicores(spec.containers[0].resources?.requests?.cpu);

/** Binds each pending pod to the emptiest node that takes it. Of resources it knows only cpu. */
export function schedulePods(store: Store, dice: Dice) {
  const pods = store.list('pods');
  const pending = pods.filter(({ spec }) => !spec.nodeName);
  if (pending.length === 0) return;
  const lag = dice.below(LAG);
  const nodes = store.list('nodes', lag).filter(({ metadata }) => store.get('nodes', metadata));
  const used = new Map<string, number>();
  const count = (pod, node: string) => used.set(node, (used.get(node) ?? 0) + findRequest(pod));
  for (const pod of pods) count(pod, pod.spec.nodeName);

  for (const pod of pending) {
    const findLoad = ({ metadata, status }) =>
      ((used.get(metadata.name) ?? 0) + findRequest(pod)) / toMillicores(status.allocatable.cpu);
    const score = (node) => findLoad(node) + countUntolerated(pod, node, 'PreferNoSchedule');
    const fitting = (all) => all.filter((node) => takes(node, pod) && findLoad(node) <= 1);
    // What its view lacks, it learns of in a moment.
    const candidates = fitting(nodes).length > 0 ? fitting(nodes) : fitting(store.list('nodes'));
    const [best] = dice.shuffled(candidates).sort((a, b) => score(a) - score(b));
    if (best) {
      count(pod, best.metadata.name);
      store.update('pods', {
        ...withCondition(pod, { status: 'True' }),
        spec: { ...pod.spec, nodeName: best.metadata.name },
      });
    } else if (!pod.status.conditions) {
      store.update('pods', withCondition(pod, { status: 'False', reason: 'Unschedulable' }));
    }
  }
}

function takes(node, pod) {
  const isTainted = ['NoSchedule', 'NoExecute'].some((effect) => countUntolerated(pod, node, effect) > 0);
  return !node.spec.unschedulable && !isTainted && hasLabels(node, pod.spec.nodeSelector);
}

function countUntolerated({ spec: { tolerations = [] } }, { spec: { taints = [] } }, effect: string) {
  return taints.filter((taint) => taint.effect === effect && !tolerations.some(({ key }) => key === taint.key)).length;
}

function withCondition(pod, fields: object) {
  const conditions = [{ type: 'PodScheduled', ...fields, lastTransitionTime: toTimestamp(Date.now()) }];
  return { ...pod, status: { ...pod.status, conditions } };
}
