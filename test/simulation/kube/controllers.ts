import type { Dice } from '../../sandbox/dice.ts';
import { createPod, deletePod, isCovered, isReady } from './pods.ts';
import { schedulePods } from './scheduler.ts';
import { hasLabels } from './selectors.ts';
import type { Store } from './store.ts';

/** The most milliseconds that a controller takes to notice a change. */
const REACTION = 400;

export function startControllers(store: Store, dice: Dice) {
  onChange(store, dice, ['deployments', 'pods'], () => syncDeployments(store, dice));
  onChange(store, dice, ['poddisruptionbudgets', 'deployments', 'pods'], () => syncBudgets(store));
  onChange(store, dice, ['nodes', 'pods'], () => schedulePods(store, dice));
}

/** Runs `sync` a moment after any of the resources has changed. */
export function onChange(store: Store, dice: Dice, resources: string[], sync: () => void) {
  let isDue = false;
  const run = () => {
    isDue = false;
    sync();
  };
  store.watch((resource) => {
    if (isDue || !resources.includes(resource)) return;
    isDue = true;
    setTimeout(run, 1 + dice.below(REACTION));
  });
}

/** Does the work of the ReplicaSet's controller too. */
function syncDeployments(store: Store, dice: Dice) {
  const pods = store.list('pods').filter(({ metadata }) => !metadata.deletionTimestamp);
  for (const deployment of store.list('deployments')) {
    const { metadata, spec } = deployment;
    const own = pods.filter((pod) => isCovered(pod, deployment));
    const ownerReferences = [{ kind: 'ReplicaSet', name: metadata.name, controller: true }];
    for (let count = own.length; count < spec.replicas; count += 1) {
      const names = { namespace: metadata.namespace, name: `${metadata.name}-${store.revision}` };
      createPod(store, { ...spec.template, metadata: { ...spec.template.metadata, ...names, ownerReferences } });
    }
    if (own.length <= spec.replicas) continue;
    const rank = (pod) => Number(isReady(pod)) + Number(pod.spec.nodeName !== undefined);
    const keptFirst = dice.shuffled(own).sort((a, b) => rank(b) - rank(a));
    for (const pod of keptFirst.slice(spec.replicas)) deletePod(store, pod);
  }
}

function syncBudgets(store: Store) {
  const [pods, deployments] = [store.list('pods'), store.list('deployments')];
  for (const budget of store.list('poddisruptionbudgets')) {
    const { minAvailable, maxUnavailable, selector } = budget.spec;
    const owner = deployments.find(({ spec }) => hasLabels(spec.template, selector.matchLabels));
    const desiredHealthy = minAvailable ?? Math.max(0, (owner?.spec.replicas ?? 0) - maxUnavailable);
    const currentHealthy = pods.filter(
      (pod) => isCovered(pod, budget) && isReady(pod) && !pod.metadata.deletionTimestamp,
    ).length;
    const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
    store.update('poddisruptionbudgets', { ...budget, status: { currentHealthy, desiredHealthy, disruptionsAllowed } });
  }
}
