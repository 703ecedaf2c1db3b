import { SECOND } from '../../../lib/primitives/time.ts';
import type { Dice } from '../../sandbox/dice.ts';
import { SHUTDOWN_ANNOTATION, STARTUP_ANNOTATION } from '../../sandbox/kube/workloads.ts';
import { onChange } from './controllers.ts';
import type { Store } from './store.ts';

/** Starts the pods that are bound and finishes those that are deleted, each in its own time. */
export class SimulatedKubelets {
  readonly #alive = new Set<string>();
  readonly #handled = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly dice: Dice,
    /** The most that a pod takes to start or stop, beyond what it asks for. */ private readonly slack: number,
  ) {
    onChange(store, dice, ['pods'], () => this.#sync());
  }

  bringUp(node: string) {
    this.#alive.add(node);
    this.#sync();
  }

  bringDown(node: string) {
    this.#alive.delete(node);
  }

  #sync() {
    for (const { metadata, spec } of this.store.list('pods')) {
      const { uid, deletionTimestamp, deletionGracePeriodSeconds, annotations = {} } = metadata;
      const task = `${uid} ${deletionTimestamp ?? 'start'}`;
      if (!this.#alive.has(spec.nodeName) || this.#handled.has(task)) continue;
      this.#handled.add(task);
      const asked = Number(annotations[deletionTimestamp ? SHUTDOWN_ANNOTATION : STARTUP_ANNOTATION] ?? 0) * SECOND;
      const longest = deletionTimestamp ? deletionGracePeriodSeconds * SECOND : Number.POSITIVE_INFINITY;
      const act = () => {
        const pod = this.store.get('pods', metadata);
        if (pod?.metadata.uid !== uid) return;
        if (!this.#alive.has(spec.nodeName)) this.#handled.delete(task);
        else if (deletionTimestamp) this.store.remove('pods', pod);
        else if (!pod.metadata.deletionTimestamp) this.#start(pod);
      };
      setTimeout(act, Math.min(asked + this.dice.below(this.slack), longest)).unref();
    }
  }

  #start(pod) {
    const conditions = ['PodScheduled', 'Ready'].map((type) => ({ type, status: 'True' }));
    this.store.update('pods', { ...pod, status: { phase: 'Running', conditions } });
  }
}
