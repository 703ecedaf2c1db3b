import { setTimeout as sleep } from 'node:timers/promises';
import { CoreV1Api, KubeConfig, makeInformer, type V1Pod } from '@kubernetes/client-node';
import type { ControlPlane } from './control-plane.ts';
import { SHUTDOWN_ANNOTATION, STARTUP_ANNOTATION } from './workloads.ts';

/** Does for pods what the kubelets would: starts those that are bound, and finishes those that are deleted. */
export class Kubelets {
  /** The nodes whose kubelet is running. */
  readonly #alive = new Set<string>();
  readonly #handled = new Set<string>();
  readonly #informer;
  #stopped = false;

  constructor(private readonly controlPlane: ControlPlane) {
    const config = new KubeConfig();
    config.loadFromFile(controlPlane.kubeconfig);
    const core = config.makeApiClient(CoreV1Api);
    this.#informer = makeInformer(config, '/api/v1/pods', () => core.listPodForAllNamespaces());
    this.#informer.on('add', this.#notice);
    this.#informer.on('update', this.#notice);
    this.#informer.on('error', () => sleep(200).then(() => this.#stopped || this.#informer.start()));
  }

  start() {
    return this.#informer.start();
  }

  async stop() {
    this.#stopped = true;
    await this.#informer.stop();
  }

  /** Also takes up the pods that were bound or deleted while the node had no kubelet. */
  bringUp(node: string) {
    this.#alive.add(node);
    for (const pod of this.#informer.list()) if (pod.spec?.nodeName === node) this.#notice(pod);
  }

  bringDown(node: string) {
    this.#alive.delete(node);
  }

  readonly #notice = (pod: V1Pod) =>
    this.#tend(pod).catch((error) => this.#stopped || error.status === 409 || console.error(error));

  async #tend({ metadata = {}, spec, status }: V1Pod) {
    const { admin } = this.controlPlane;
    const { namespace, name, uid, deletionTimestamp, deletionGracePeriodSeconds = 0, annotations } = metadata;
    const task = `${uid} ${deletionTimestamp ? 'finish' : 'start'}`;
    if (!this.#alive.has(spec?.nodeName ?? '') || this.#handled.has(task)) return;
    this.#handled.add(task);
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    if (deletionTimestamp) {
      const seconds = Math.min(Number(annotations?.[SHUTDOWN_ANNOTATION] ?? 0), deletionGracePeriodSeconds);
      await sleep(seconds * 1000, undefined, { ref: false });
      await admin.delete(path, { gracePeriodSeconds: 0, preconditions: { uid } });
    } else if (status?.phase === 'Pending') {
      await sleep(Number(annotations?.[STARTUP_ANNOTATION] ?? 0) * 1000, undefined, { ref: false });
      const conditions = ['PodScheduled', 'Ready'].map((type) => ({ type, status: 'True' }));
      await admin.patch(`${path}/status`, { status: { phase: 'Running', conditions } });
    }
  }
}
