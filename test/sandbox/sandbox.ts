import { inAccount, KEYS, type Moto, startMoto } from './aws/moto.ts';
import { runCli } from './cli.ts';
import { Cluster } from './cluster.ts';
import type { Manifest } from './kube/admin.ts';
import { CONTROLLERS, type ControlPlane, startControlPlane } from './kube/control-plane.ts';
import { Kubelets } from './kube/kubelets.ts';
import { Processes } from './processes.ts';
import { type Programs, requireExtras, requirePrograms } from './programs.ts';

const DEFAULT_CONFIG = 'version: 1\nmode: enforce\nclusters: [{ name: any, scaling: true, orphans: { delete: true } }]';

/** A real Kubernetes control plane and a stand-in for AWS, on loopback. */
export class Sandbox {
  readonly clusters = new Map<string, Cluster>();

  private constructor(
    readonly programs: Programs,
    readonly processes: Processes,
    readonly controlPlane: ControlPlane,
    readonly moto: Moto,
    readonly kubelets: Kubelets,
    /** The Role and its binding in Poolkeeper's namespace, of which each cluster gets a copy. */
    readonly homeRights: Manifest[],
  ) {}

  static async start(programs = requirePrograms()) {
    const sandbox = await Sandbox.#start(programs, (processes) => startMoto(programs, processes));
    return sandbox.#admitHub();
  }

  /** Another account with a control plane of its own, which lets in only those who have assumed a role there. */
  startMember(place: { account: string; region: string }) {
    return Sandbox.#start(this.programs, () => inAccount(this.moto, place));
  }

  /** An API server of Kubernetes 1.20, without controllers, in the same account. */
  async startOld() {
    const programs = { ...this.programs, 'kube-apiserver': requireExtras()['kube-apiserver'] };
    const old = await Sandbox.#start(programs, async () => this.moto, { controllers: '' });
    return old.#admitHub();
  }

  /** A control plane of its own in the same account, which also force-deletes the pods of nodes that are out of service. */
  async startWithPodCollector() {
    const controllers = `${CONTROLLERS},podgc`;
    return (await Sandbox.#start(this.programs, async () => this.moto, { controllers })).#admitHub();
  }

  #admitHub() {
    for (const { accessKeyId, secretAccessKey } of Object.values(KEYS))
      this.controlPlane.webhook.secrets.set(accessKeyId, secretAccessKey);
    return this;
  }

  static async #start(programs: Programs, startAws: (processes: Processes) => Promise<Moto>, options = {}) {
    const processes = new Processes();
    try {
      const [controlPlane, moto, rbac] = await Promise.all([
        startControlPlane(programs, processes, options),
        startAws(processes),
        runCli(['rbac', '--config', '-', '-o', 'json'], { input: DEFAULT_CONFIG }),
      ]);
      if (rbac.code !== 0) throw new Error(`poolkeeper rbac failed. Has "npm run build" been run?\n${rbac.stderr}`);
      const { items } = rbac.json();
      await controlPlane.admin.applyRbac(items);
      const kubelets = new Kubelets(controlPlane);
      await kubelets.start();
      const homeRights = items.filter(({ metadata }) => metadata.namespace === 'poolkeeper');
      return new Sandbox(programs, processes, controlPlane, moto, kubelets, homeRights);
    } catch (error) {
      await processes.stop();
      throw error;
    }
  }

  cluster(name = `cluster-${this.clusters.size + 1}`, tags = {}) {
    const cluster = new Cluster(this, name);
    this.clusters.set(name, cluster);
    return cluster.start(tags);
  }

  async stop() {
    await this.kubelets.stop();
    this.controlPlane.webhook.server.close().closeAllConnections();
    await this.processes.stop();
  }
}
