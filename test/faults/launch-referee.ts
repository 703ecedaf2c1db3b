import type { AwsCall } from '../sandbox/aws/front.ts';
import { parseQuery } from '../sandbox/aws/query.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { readState } from './state.ts';

/** Watches the fleets. It shares no code with the product. */
export class LaunchReferee {
  /** The request that each token was first used for. */
  readonly #requests = new Map<string, string>();

  /** Text that has the tokens of the intents that are older than the last change in demand. */
  #outdated = '';

  constructor(
    private readonly cluster: Cluster,
    /** Whether nodes of these types would hold all the pods that fleets are launched for. */
    private readonly wouldHold: (types: string[]) => boolean,
  ) {}

  /** What is launched from now on answers another need than what has been. */
  async seeDemandChange() {
    this.#outdated = [...this.#requests.keys(), await readState(this.cluster)].join();
  }

  /** What is wrong with a CreateFleet that is about to take effect. */
  async findViolations({ input }: AwsCall) {
    const { ClientToken: token, LaunchTemplateConfigs } = parseQuery(input);
    const request = JSON.stringify(input);
    const first = this.#requests.get(token);
    if (first) return first === request ? [] : [`the token ${token} is used for two requests`];
    this.#requests.set(token, request);

    const isRecorded = (await readState(this.cluster)).includes(token);
    const type = LaunchTemplateConfigs[0].Overrides[0].InstanceType;
    const idle = (await this.#listIdle()).filter((machine) => machine.type === type);
    const isSecond = !this.#outdated.includes(token) && this.wouldHold(idle.map(() => type));
    return [
      ...(isRecorded ? [] : [`the fleet of ${token} is launched with no intent on record`]),
      ...(isSecond ? [`a ${type} is launched again, under a new token, while ${idle[0].id} waits for its pods`] : []),
    ];
  }

  /** The instances of fleets for the present demand that run no pod, and that nothing is taking away. */
  async #listIdle() {
    const { machines, workloads, aws, kube } = this.cluster;
    const launched = aws.capacity.launched.flatMap(({ token, ids }) => (this.#outdated.includes(token) ? [] : ids));
    const idle = [];
    for (const machine of machines.all().filter(({ id }) => launched.includes(id))) {
      if (machines.stateOf(machine) === 'terminated') continue;
      const { metadata, spec } = (await this.cluster.node(machine)) ?? {};
      const marks = [...Object.keys(metadata?.annotations ?? {}), ...(spec?.taints ?? []).map(({ key }) => key)];
      const isLeaving = spec?.unschedulable || marks.some((key) => /^poolkeeper\.dev\/drain/.test(key));
      // A fault may have spoilt the cordon of a node that Poolkeeper has found unneeded, and written nothing to since.
      const lastWrite = kube.calls.findLast(({ path, method }) => path.endsWith(machine.node) && method === 'PATCH');
      const isUnneeded = lastWrite?.body.spec?.unschedulable;
      if (!isLeaving && !isUnneeded && (await workloads.namesOn(machine.node)).length === 0) idle.push(machine);
    }
    return idle;
  }
}
