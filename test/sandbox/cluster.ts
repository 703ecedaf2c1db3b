import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { parseQueueName } from '../../infra/blueprint/names.ts';
import { AwsFront } from './aws/front.ts';
import { Iam } from './aws/iam/iam.ts';
import type { Moto } from './aws/moto.ts';
import { ACCOUNT } from './aws/moto.ts';
import { type CliOptions, runCli } from './cli.ts';
import type { Manifest } from './kube/admin.ts';
import type { ControlPlane } from './kube/control-plane.ts';
import { KubeFront } from './kube/front.ts';
import type { Kubelets } from './kube/kubelets.ts';
import { Workloads } from './kube/workloads.ts';
import { type Deployment, type DeployOptions, deploy } from './lambda/deployment.ts';
import { type Machine, Machines } from './machines.ts';
import type { Processes } from './processes.ts';
import type { Programs } from './programs.ts';

import { until } from './until.ts';

/** What the clusters of one sandbox share. */
interface SharedParts {
  programs: Programs;
  processes: Processes;
  controlPlane: ControlPlane;
  moto: Moto;
  kubelets: Kubelets;
  homeRights: Manifest[];
  clusters: Map<string, Cluster>;
}

/**
 * An EKS cluster with its own name, endpoint, namespace, machines and AWS front. Clusters share the sandbox's API
 * server, so that tests can run side by side.
 */
export class Cluster {
  readonly admin;
  readonly kube: KubeFront;
  readonly aws: AwsFront;
  readonly machines: Machines;
  readonly workloads: Workloads;
  readonly configFile: string;
  #deployment: Deployment | undefined;

  constructor(
    readonly sandbox: SharedParts,
    readonly name: string,
  ) {
    const { moto, kubelets, controlPlane, processes, clusters } = sandbox;
    const { admin, certificate, webhook } = controlPlane;
    this.admin = admin;
    this.kube = new KubeFront(name, admin, certificate);
    this.configFile = join(processes.folder, `${name}.yaml`);
    this.aws = new AwsFront(moto, new Iam(this.configFile, moto.tagged), {
      serverOf: (cluster) => clusters.get(cluster)?.kube,
      credentialsIssued: (accessKeyId, secret) => webhook.secrets.set(accessKeyId, secret),
      machinesChanged: () => this.machines.sync(),
      isRunning: (id) => (this.machines.stateOf({ id }) ?? 'running') === 'running',
    });
    this.machines = new Machines(name, {
      moto,
      admin,
      kubelets,
      lifecycle: this.aws.lifecycle,
      launches: this.aws.launches,
      capacity: this.aws.capacity,
    });
    this.workloads = new Workloads(admin, name);
  }

  async start(tags: Record<string, string>) {
    const { moto, controlPlane, homeRights } = this.sandbox;
    await Promise.all([this.kube.start(), this.aws.start()]);
    await moto.eks.createCluster({
      name: this.name,
      roleArn: `arn:aws:iam::${ACCOUNT}:role/eks`,
      resourcesVpcConfig: { endpointPublicAccess: true },
      tags,
    });
    await this.admin.create('/api/v1/namespaces', { metadata: { name: this.name } });
    await this.admin.applyRbac(
      homeRights.map((each) => ({ ...each, metadata: { ...each.metadata, namespace: this.name } })),
    );
    controlPlane.webhook.clusters.set(this.name, 'poolkeeper');
    return this.configure();
  }

  /** Writes a configuration that enforces on this cluster, with the given keys of its own, and on any others. */
  configure(settings: object = {}, ...others: object[]) {
    return this.writeConfig({ clusters: [{ name: this.name, ...settings }, ...others] });
  }

  /** Replaces the whole configuration. */
  writeConfig(config: object) {
    writeFileSync(this.configFile, stringify({ version: 1, mode: 'enforce', ...config }));
    return this;
  }

  /** Gives this cluster the rights that `poolkeeper rbac` prints for its own configuration, and no others. */
  async grant({ admin, webhook } = this.sandbox.controlPlane, options: CliOptions = {}) {
    const printed = (await this.cli(['rbac', '-o', 'json'], options)).stdout;
    const own = printed
      .replaceAll('"namespace": "poolkeeper"', `"namespace": "${this.name}"`)
      .replaceAll('"name": "poolkeeper"', `"name": "${this.name}"`);
    await admin.applyRbac(JSON.parse(own).items);
    webhook.clusters.set(this.name, this.name);
    return this;
  }

  async deploy(options: DeployOptions = {}) {
    const { moto, programs } = this.sandbox;
    this.#deployment = await deploy(
      {
        name: this.name,
        moto,
        node: programs.node,
        endpoint: this.aws.url,
        configFile: this.configFile,
        logs: this.aws.logs,
      },
      options,
    );
    const { interruption, work, deadLetter } = this.#deployment.queues;
    const [interruptionQueue, workQueue, deadLetterQueue] = [interruption, work, deadLetter].map(({ arn }) =>
      parseQueueName(arn),
    );
    this.aws.iam.names = { interruptionQueue, workQueue, deadLetterQueue };
    return this.#deployment;
  }

  cli(args: string[], options: CliOptions = {}) {
    return runCli(args, {
      endpoint: this.aws.url,
      // Node 20 cannot keep compiled code. The tests of the package and of offline commands run on the host's own.
      node: this.sandbox.programs.node,
      ...options,
      env: { NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE, POOLKEEPER_CONFIG: this.configFile, ...options.env },
    });
  }

  node({ node }: Machine) {
    return this.admin.get(`/api/v1/nodes/${node}`);
  }

  /** Asks for the Node's removal, as an operator does. */
  decommission({ node }: Machine) {
    const labels = { 'poolkeeper.dev/decommission': 'true' };
    return this.admin.patch(`/api/v1/nodes/${node}`, { metadata: { labels } });
  }

  /** The drain record on a machine's Node, as it is stored. */
  async record(machine: Machine) {
    const text = (await this.node(machine))?.metadata.annotations?.['poolkeeper.dev/drain'];
    return text && JSON.parse(text);
  }

  /** Rewrites a stored record, which is how a test lets an hour pass. */
  async editRecord(machine: Machine, edit: (record) => object) {
    const { resourceVersion, annotations } = (await this.node(machine)).metadata;
    const edited = { 'poolkeeper.dev/drain': JSON.stringify(edit(JSON.parse(annotations['poolkeeper.dev/drain']))) };
    await this.admin
      .patch(`/api/v1/nodes/${machine.node}`, { metadata: { resourceVersion, annotations: edited } })
      .catch((error) => (error.status === 409 ? this.editRecord(machine, edit) : Promise.reject(error)));
  }

  reaches(machine: Machine, phase: string | undefined) {
    return until(
      `${machine.node} is ${phase ?? 'uncordoned'}`,
      async () => (await this.record(machine))?.phase === phase,
    );
  }

  /** Waits for that many more steps, which is how a test shows that something does not happen. */
  async takesSteps(machine: Machine, count: number) {
    const { step } = await until(`${machine.node} has a record`, () => this.record(machine));
    await until(
      `${machine.node} has taken ${count} steps`,
      async () => (await this.record(machine)).step >= step + count,
    );
  }

  async #state(group: string) {
    const path = `${this.workloads.core}/configmaps/poolkeeper-state`;
    const data = (await this.admin.get(path))?.data ?? {};
    const key = Object.keys(data).find((each) => each.startsWith(`${group.replace('/', '_')}.`));
    return { path, key, state: key && JSON.parse(data[key]) };
  }

  /** What the state ConfigMap holds for a group. */
  async poolState(group: string) {
    return (await this.#state(group)).state;
  }

  async editPoolState(group: string, edit: (state) => object) {
    const { path, key, state } = await this.#state(group);
    await this.admin.patch(path, { data: { [key]: JSON.stringify(edit(state)) } });
  }

  podEvents() {
    return this.admin.list(`${this.workloads.core}/events?fieldSelector=source=poolkeeper`);
  }

  nodeEvents({ node }: Machine) {
    return this.admin.list(
      `/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=${node},source=poolkeeper`,
    );
  }

  output() {
    return this.#deployment?.output ?? [];
  }

  async stop() {
    await this.#deployment?.stop();
    this.kube.stop();
    this.aws.stop();
    await this.workloads.clear();
    await this.machines.clear();
    // The product outlasts many a failed call, so a missing right could otherwise go unseen.
    const denials = this.aws.iam.takeDenials();
    if (denials.length > 0) throw new Error(`IAM denied what no test expected:\n${denials.join('\n')}`);
  }
}
