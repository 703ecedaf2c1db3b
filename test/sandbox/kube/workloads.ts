import { until } from '../until.ts';
import type { Admin } from './admin.ts';

/** How long a pod takes to become Ready. */
export const STARTUP_ANNOTATION = 'sandbox.poolkeeper.dev/startup-seconds';
/** How long a pod takes to stop, if its grace period allows. */
export const SHUTDOWN_ANNOTATION = 'sandbox.poolkeeper.dev/shutdown-seconds';

/** Names the cluster that a Node was made for, so that clusters can share one API server. */
export const CLUSTER_LABEL = 'sandbox.poolkeeper.dev/cluster';

/** Lets a pod with no controller be evicted for work that could wait. */
export const SAFE_TO_EVICT = {
  metadata: { annotations: { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' } },
};

export interface PodOptions {
  startupSeconds?: number;
  shutdownSeconds?: number;
  metadata?: object;
  spec?: object;
}

/** The pods of one cluster, in a namespace of its name. */
export class Workloads {
  readonly core: string;

  constructor(
    private readonly admin: Admin,
    readonly namespace: string,
  ) {
    this.core = `/api/v1/namespaces/${namespace}`;
  }

  /** A running pod with no controller, labelled `app` with its name. */
  async pod(name: string, nodeName: string, options: PodOptions = {}) {
    const { metadata, spec } = this.#template(name, options);
    await this.admin.create(`${this.core}/pods`, { metadata: { ...metadata, name }, spec: { ...spec, nodeName } });
    return until(`${name} runs`, async () => (await this.running(name))[0]);
  }

  /** A Deployment, StatefulSet or DaemonSet, once that many of its pods run. */
  async controller(kind: string, name: string, replicas: number, options: PodOptions = {}) {
    await this.create(kind, name, replicas, options);
    await until(`${name} runs`, async () => (await this.running(name)).length === replicas);
  }

  async create(kind: string, name: string, replicas: number, options: PodOptions = {}) {
    await this.admin.create(`/apis/apps/v1/namespaces/${this.namespace}/${kind.toLowerCase()}s`, {
      metadata: { name },
      spec: {
        ...(kind !== 'DaemonSet' && { replicas }),
        selector: { matchLabels: { app: name } },
        template: this.#template(name, options),
      },
    });
  }

  /** A disruption budget over an app's pods, once its controller has seen it. Returns its path. */
  async budget(app: string, spec: object, name = app) {
    const collection = `/apis/policy/v1/namespaces/${this.namespace}/poddisruptionbudgets`;
    await this.admin.create(collection, { metadata: { name }, spec: { ...spec, selector: { matchLabels: { app } } } });
    await until(
      `the budget ${name} is observed`,
      async () => (await this.admin.get(`${collection}/${name}`)).status.currentHealthy,
    );
    return `${collection}/${name}`;
  }

  /** A pod that nothing but its budget keeps. Returns the function that lifts the budget. */
  async guardedPod(name: string, nodeName: string, options: PodOptions = {}) {
    await this.pod(name, nodeName, { ...options, metadata: { ...SAFE_TO_EVICT.metadata, ...options.metadata } });
    const path = await this.budget(name, { minAvailable: 1 });
    return () => this.admin.delete(path);
  }

  get(name: string) {
    return this.admin.get(`${this.core}/pods/${name}`);
  }

  async running(app: string) {
    const pods = await this.admin.list(`${this.core}/pods?labelSelector=app=${app}&fieldSelector=status.phase=Running`);
    return pods.filter((pod) => !pod.metadata.deletionTimestamp);
  }

  podsOn(node: string) {
    return this.admin.list(`${this.core}/pods?fieldSelector=spec.nodeName=${node}`);
  }

  async namesOn(node: string): Promise<string[]> {
    return (await this.podsOn(node)).map((pod) => pod.metadata.name);
  }

  async clear() {
    for (const resource of ['deployments', 'replicasets', 'statefulsets', 'daemonsets']) {
      await this.admin.delete(`/apis/apps/v1/namespaces/${this.namespace}/${resource}`);
    }
    await this.admin.delete(`${this.core}/pods`, { gracePeriodSeconds: 0 });
  }

  #template(app: string, { startupSeconds = 0, shutdownSeconds = 0, metadata, spec }: PodOptions) {
    return {
      metadata: {
        labels: { app },
        ...metadata,
        annotations: {
          [STARTUP_ANNOTATION]: String(startupSeconds),
          [SHUTDOWN_ANNOTATION]: String(shutdownSeconds),
          ...metadata?.annotations,
        },
      },
      spec: {
        nodeSelector: { [CLUSTER_LABEL]: this.namespace },
        containers: [{ name: 'app', image: 'app', resources: { requests: { cpu: '100m' } } }],
        ...spec,
      },
    };
  }
}
