import type { ClusterState } from '../cluster/cluster-state.ts';
import { keepsCordon } from '../cluster/formats/drain-record.ts';
import { isPresent } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { isDoomedByAnother } from '../cluster/taints.ts';
import { compareBy } from '../primitives/collections.ts';
import type { Candidate, DisruptionClass } from './candidate.ts';

/** The order in which nodes go, without those that are on their way out already. */
export function rankCandidates(named: Candidate[], disruptionClass: DisruptionClass, state: ClusterState): Candidate[] {
  const ranked = named
    .filter(({ stateNode }) => isInUse(stateNode))
    .map((candidate) => ({ ...candidate.stateNode, candidate, present: candidate.stateNode.pods.filter(isPresent) }));
  if (disruptionClass === 'graceful') {
    // Those that have waited longest come first, which keeps a node's verdict the same from pass to pass.
    ranked.reverse().sort(
      compareBy(
        ({ present }) => present.length > 0,
        ({ candidate }) => candidate.notBefore ?? 0,
        ({ utilization }) => utilization.overall.share,
      ),
    );
    return ranked.map(({ candidate }) => candidate);
  }
  // Nodes that cost little come first, and last those that a PodDisruptionBudget would keep in the way.
  return ranked
    .map((each) => ({
      ...each,
      isHeld: each.present.flatMap(state.findPodDisruptionBudgets).some(({ allowed }) => allowed < 1),
    }))
    .sort(
      compareBy(
        ({ isHeld }) => isHeld,
        ({ candidate }) => !candidate.terms.isRequested,
        ({ condition }) => condition === 'usable',
        ({ present }) => present.length,
        ({ node }) => node.name,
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
