import type { AwsCall } from '../sandbox/aws/call.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import type { KubeCall } from '../sandbox/kube/front.ts';

const RESIZES =
  /^(SetDesiredCapacity|UpdateAutoScalingGroup|LaunchInstances|CreateFleet|AttachInstances|TerminateInstanceIn)/;

/**
 * Watches that nobody takes the Lease on the strength of a reading that is older than a write which needed it. Only the
 * simulation knows who makes each call. In the sandbox anyone's reading counts, which finds less.
 */
export class LeaseReferee {
  #lastWrite: string | undefined;
  /** The callers that have read the Lease since. */
  readonly #informed = new Set<unknown>();

  constructor(private readonly cluster: Cluster) {}

  seeAws({ action }: AwsCall) {
    if (RESIZES.test(action)) this.seeWrite(action);
  }

  seeWrite(what: string) {
    this.#lastWrite = what;
    this.#informed.clear();
  }

  /** What is wrong with a call to the Lease that is about to take effect. */
  async findViolations({ method, path, body, caller }: KubeCall) {
    if (method === 'GET') this.#informed.add(caller);
    if (method !== 'PATCH' || !body.spec.holderIdentity || !this.#lastWrite || this.#informed.has(caller)) return [];
    const { metadata } = await this.cluster.admin.get(path.replace('/poolkeeper/', `/${this.cluster.name}/`));
    const isTaken = metadata.resourceVersion === body.metadata.resourceVersion;
    return isTaken ? [`the Lease is taken by a run that began to read before ${this.#lastWrite}`] : [];
  }
}
