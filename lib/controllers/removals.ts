import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { Drain } from '../drain/reads.ts';
import { toDrainSubject } from '../drain/subjects.ts';
import { listPods } from '../kube/pods.ts';
import { hold } from '../planner/blocker.ts';
import { toEntry } from '../planner/plan.ts';
import { listDistinct } from '../primitives/collections.ts';
import { SECOND } from '../primitives/time.ts';
import { readGroup } from '../providers/groups/find.ts';
import { queueStep } from './chain.ts';
import type { Cluster } from './client-cache.ts';
import { HeldLease, observeLease } from './lease.ts';
import type { Run } from './run.ts';

const LEASE_RETRY = 2 * SECOND;

/** Takes the last step of a removal under the Lease, on a snapshot whose group and pods have only just been read. */
export async function stepUnderLease(
  run: Run,
  cluster: Cluster,
  { node, record }: Drain,
  snapshot: ClusterSnapshot,
  takeStep: (fresh: ClusterSnapshot, lease: HeldLease) => Promise<void>,
): Promise<void> {
  const lease = await HeldLease.begin(cluster, await observeLease(cluster, run.now()), run.now);
  if (!lease) {
    run.report(toEntry(toDrainSubject(cluster.config, node, record), hold('waiting-for-lease'), 'held'));
    return queueStep(run, cluster, node, { ...record, due: run.now() + LEASE_RETRY }, 'next', run.now());
  }
  try {
    const takenAt = run.now();
    const [group, pods] = await Promise.all([
      readGroup(cluster, record.group ?? ''),
      listPods(cluster.kube, node.name),
    ]);
    lease.check();
    await takeStep({ ...snapshot, groups: listDistinct([group]), pods, takenAt }, lease);
  } finally {
    await lease.end();
  }
}
