import type { ClusterState } from '../cluster/cluster-state.ts';
import { readRemovalReason } from '../cluster/formats/drain-record.ts';
import { isPresent, isWorkload } from '../cluster/pod.ts';
import type { PodDisruptionBudget } from '../cluster/scaling-data.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { findRemovalReason, weighNodes } from '../cluster/state-node.ts';
import { isReplacementOverdue } from '../drain/replacement.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { Counts } from '../primitives/counts.ts';
import type { Disruption, DisruptionBudget } from './budgets.ts';
import { listClusterBudgets, listPoolBudgets } from './budgets.ts';
import type { Candidate, DisruptionClass, PoolTerms } from './candidate.ts';
import { toTermsKey } from './candidate.ts';
import { findDisruptionRules } from './methods/registry.ts';
import { ZoneBalance } from './zones.ts';

/** Counts what is being disrupted, by any method or interruption, and what this pass adds to that. */
export class Ledger {
  readonly zones: ZoneBalance;
  readonly #budgets: DisruptionBudget[];
  /** Those that count against this class's budgets. */
  readonly #disruptions: Disruption[] = [];
  /** The evictions that drains are going to ask of each PodDisruptionBudget, whatever their class. */
  readonly #promised = new Counts<PodDisruptionBudget>();
  readonly #admitted = new Counts<string>();

  constructor(
    private readonly state: ClusterState,
    own: DisruptionClass,
    allTerms: PoolTerms[],
  ) {
    this.zones = new ZoneBalance(state);
    this.#budgets = listClusterBudgets(state, own, allTerms);
    for (const stateNode of state.nodes) {
      // It would otherwise keep out the very roll or decommission that mends its replacement.
      if (isReplacementOverdue(stateNode.record, state.now)) continue;
      const found = findDisruptionClass(stateNode);
      if (found) this.#promise(stateNode);
      if (found === own || found === 'interruption')
        this.#disruptions.push(toDisruption(stateNode, stateNode.record?.pool));
    }
  }

  findBudgetBlocker({ stateNode, terms }: Candidate): Blocker | undefined {
    const wanted = toDisruption(stateNode, terms.pool);
    const isFull = ({ nodes, covers }: DisruptionBudget): boolean =>
      covers(wanted) && this.#disruptions.filter(covers).length >= nodes;
    return [...listPoolBudgets(terms), ...this.#budgets].find(isFull)?.blocker;
  }

  findSurplusBlocker({ stateNode, terms }: Candidate): Blocker | undefined {
    const { surplus } = terms;
    const going = this.#admitted.count(toTermsKey(terms)) + weighNodes([stateNode]);
    return surplus && going > surplus.size ? surplus.blocker : undefined;
  }

  /** A second drain would only compete with the first for the same evictions. */
  findAllowanceBlocker({ stateNode }: Candidate): Blocker | undefined {
    const spent = this.#listPodBudgets(stateNode).find(
      (budget) => this.#promised.count(budget) >= Math.max(1, budget.allowed),
    );
    return spent && hold('waiting-for-turn', `they use up the budget ${spent.namespace}/${spent.name}`);
  }

  admit({ stateNode, terms }: Candidate, { keepsSize }: { keepsSize: boolean }): void {
    this.#disruptions.push(toDisruption(stateNode, terms.pool));
    this.#admitted.change(toTermsKey(terms), weighNodes([stateNode]));
    this.#promise(stateNode);
    if (!keepsSize) this.zones.take(stateNode);
  }

  #promise(stateNode: StateNode): void {
    for (const budget of this.#listPodBudgets(stateNode)) this.#promised.change(budget, 1);
  }

  /**
   * Evicting a pod that is not Ready takes nothing from the allowance, and may be the only way to raise it.
   * https://kubernetes.io/docs/tasks/run-application/configure-pdb/#healthiness-of-a-pod
   */
  #listPodBudgets({ pods }: StateNode): PodDisruptionBudget[] {
    return pods.filter((pod) => isPresent(pod) && !pod.isUnready).flatMap(this.state.findPodDisruptionBudgets);
  }
}

/** An interruption counts only while it has pods to move. Its node may then wait for AWS for days. */
function findDisruptionClass(stateNode: StateNode): DisruptionClass | 'interruption' | undefined {
  const { record, pods } = stateNode;
  if (readRemovalReason(record)) return findDisruptionRules(findRemovalReason(stateNode))?.class;
  return record?.phase === 'draining' && pods.some(isWorkload) ? 'interruption' : undefined;
}

function toDisruption({ pods }: StateNode, pool: string | undefined): Disruption {
  return { pool, hasPods: pods.some(isPresent) };
}
