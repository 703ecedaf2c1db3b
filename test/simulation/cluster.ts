import { parseConfig } from '../../lib/config/load.ts';
import { SECOND } from '../../lib/primitives/time.ts';
import { AwsFront } from '../sandbox/aws/front.ts';
import { NODE_TEMPLATE } from '../sandbox/aws/moto.ts';
import type { Dice } from '../sandbox/dice.ts';
import { Workloads } from '../sandbox/kube/workloads.ts';
import { type Machine, Machines } from '../sandbox/machines.ts';
import { SimulatedMoto } from './aws/moto.ts';
import { SimulatedAdmin } from './kube/admin.ts';
import { ApiServer } from './kube/api-server.ts';
import { startControllers } from './kube/controllers.ts';
import { SimulatedKubeFront } from './kube/front.ts';
import { SimulatedKubelets } from './kube/kubelets.ts';

/** The sandbox's tests watch the rights, which no order of calls can change. */
const ALLOW_ALL = { refuse: async () => undefined };

/** What a trial needs of the sandbox's `Cluster`, with moto and the control plane replaced by ones in memory. */
export class SimulatedCluster {
  /** As in the sandbox, this is also the namespace of its pods and of Poolkeeper's own objects. */
  readonly name = 'poolkeeper';
  readonly server = new ApiServer();
  readonly admin = new SimulatedAdmin(this.server);
  readonly sandbox = { moto: new SimulatedMoto() };
  readonly kube = new SimulatedKubeFront(this.server);
  readonly workloads = new Workloads(this.admin, this.name);
  readonly aws: AwsFront;
  readonly machines: Machines;
  /** What has gone wrong in the simulation itself, or has been thrown out of a function. */
  readonly errors: unknown[] = [];
  crash = (error: unknown) => void this.errors.push(error);
  #settings = {};
  #config;

  constructor(dice: Dice, { slack = 5 * SECOND } = {}) {
    const { admin, server } = this;
    const { moto } = this.sandbox;
    startControllers(server.store, dice);
    const kubelets = new SimulatedKubelets(server.store, dice, slack);
    this.aws = new AwsFront(moto, ALLOW_ALL, {
      serverOf: () => ({ url: admin.url, ca: '' }),
      machinesChanged: () => this.machines.sync(),
      isRunning: (id) => this.machines.stateOf({ id }) === 'running',
    });
    const { lifecycle, launches, capacity } = this.aws;
    this.machines = new Machines(this.name, { moto, admin, kubelets, lifecycle, launches, capacity });
    moto.ec2.createLaunchTemplate({ LaunchTemplateName: 'node', LaunchTemplateData: NODE_TEMPLATE });
  }

  get config() {
    const file = { version: 1, mode: 'enforce', clusters: [{ name: this.name, ...this.#settings }] };
    this.#config ??= parseConfig(JSON.stringify(file), 'the configuration');
    return this.#config;
  }

  configure(settings: object) {
    [this.#settings, this.#config] = [settings, undefined];
    return this;
  }

  node({ node }: Machine) {
    return this.admin.get(`/api/v1/nodes/${node}`);
  }
}
