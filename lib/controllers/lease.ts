import { type Aws, limitTime } from '../aws/account.ts';
import { isRefusal } from '../aws/call.ts';
import { LEASE_DURATION } from '../cluster/formats/pool-state.ts';
import type { Kube } from '../kube/client.ts';
import { type Lease, readLease, releaseLease, takeLease } from '../kube/lease.ts';
import type { Cluster } from './client-cache.ts';

/** The other half is for a call that is in flight to land, and for clocks to differ. */
const WRITING_TIME = LEASE_DURATION / 2;

export interface LeaseSighting {
  lease: Lease | undefined;
  /** As of the reading. A holder may have written since, even if its Lease has run out by now. */
  wasHeld: boolean;
}

export async function observeLease({ kube }: Cluster, now: number): Promise<LeaseSighting> {
  const lease = await readLease(kube);
  if (!lease?.holder) return { lease, wasHeld: false };
  // No holder writes for longer than our own duration, whatever the Lease says and however wrong its clock is.
  const since = lease.renewedAt > now + WRITING_TIME ? lease.writtenAt : lease.renewedAt;
  return { lease, wasHeld: now < since + LEASE_DURATION };
}

/**
 * The right to change a cluster's sizes. AWS cannot compare and swap, so without it two runs could each add the same
 * nodes, or one could set a size that undoes the other's removal.
 */
export class HeldLease {
  #isInDoubt = false;

  private constructor(
    private readonly cluster: Cluster,
    private readonly lease: Lease,
    private readonly endsAt: number,
    private readonly clock: () => number,
  ) {}

  /** Undefined if the Lease was held when it was `seen`, or has been since: what was read meanwhile may be stale. */
  static async begin(cluster: Cluster, seen: LeaseSighting, clock: () => number): Promise<HeldLease | undefined> {
    const now = clock();
    const lease = seen.wasHeld ? undefined : await takeLease(cluster.kube, seen.lease, now);
    return lease && new HeldLease(cluster, lease, now + WRITING_TIME, clock);
  }

  /** Throws once it is too late to write. */
  check(): void {
    if (this.clock() >= this.endsAt) throw new Error('The time under the Lease is up');
  }

  /** For the writes to Kubernetes that need the Lease. Their retries could otherwise outlast it. */
  get kube(): Kube {
    return this.cluster.kube.guardWrites(() => this.check());
  }

  async write<Answer>(call: (aws: Aws) => Promise<Answer>): Promise<Answer> {
    this.check();
    const { aws } = this.cluster;
    aws.options.abortSignal.throwIfAborted();
    try {
      return await call(limitTime(aws, Math.max(0, this.endsAt - this.clock())));
    } catch (error) {
      this.#isInDoubt ||= !isRefusal(error);
      throw error;
    }
  }

  /** A call that got no answer may still land, so then the Lease is left to run out, as it is if this fails. */
  async end(): Promise<void> {
    if (!this.#isInDoubt) await releaseLease(this.cluster.kube, this.lease).catch(() => undefined);
  }
}

export function requireLease(lease: HeldLease | undefined): HeldLease {
  if (!lease) throw new Error('This is done only under the Lease');
  return lease;
}
