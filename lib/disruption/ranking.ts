import type { ClusterState } from '../cluster/cluster-state.ts';
import { keepsCordon } from '../cluster/formats/drain-record.ts';
import { isPresent } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { isDoomedByAnother } from '../cluster/taints.ts';
import { compareBy } from '../primitives/collections.ts';
import type { Candidate, DisruptionClass } from './candidate.ts';

/** The order in which nodes go, without those that are on their way out already. */
export function rankCandidates(named: Candidate[], disruptionClass: DisruptionClass, state: ClusterState): Candidate[] {
  const inUse = named.filter(({ stateNode }) => isInUse(stateNode));
  return disruptionClass === 'graceful' ? rankGraceful(inUse) : rankEventual(inUse, state);
}

/** Those that have waited longest come first, which keeps a node's verdict the same from pass to pass. */
function rankGraceful(candidates: Candidate[]): Candidate[] {
  return candidates
    .map((candidate) => ({ candidate, hasPods: candidate.stateNode.pods.some(isPresent) }))
    .reverse()
    .sort(
      compareBy(
        ({ hasPods }) => hasPods,
        ({ candidate }) => candidate.notBefore ?? 0,
        ({ candidate }) => candidate.stateNode.utilization.overall.share,
      ),
    )
    .map(({ candidate }) => candidate);
}

/** Nodes that cost little come first, and last those that a PodDisruptionBudget would keep in the way. */
function rankEventual(candidates: Candidate[], state: ClusterState): Candidate[] {
  return candidates
    .map((candidate) => {
      const pods = candidate.stateNode.pods.filter(isPresent);
      const isHeld = pods.flatMap(state.findPodDisruptionBudgets).some(({ allowed }) => allowed < 1);
      return { candidate, pods, isHeld };
    })
    .sort(
      compareBy(
        ({ isHeld }) => isHeld,
        ({ candidate }) => !candidate.terms.isRequested,
        ({ candidate }) => candidate.stateNode.condition === 'usable',
        ({ pods }) => pods.length,
        ({ candidate }) => candidate.stateNode.node.name,
      ),
    )
    .map(({ candidate }) => candidate);
}

/** A node on standby, or with another controller's taint, only looks as if it were leaving. It is told why it stays. */
function isInUse({ record, condition, member, node, instance }: StateNode): boolean {
  if (keepsCordon(record?.phase)) return false;
  return (
    condition !== 'leaving' ||
    member?.lifecycle === 'Standby' ||
    (isDoomedByAnother(node) && instance?.state === 'running')
  );
}
