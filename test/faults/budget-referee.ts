import { MINUTE } from '../../lib/primitives/time.ts';
import type { Cluster } from '../sandbox/cluster.ts';

export const RETIREMENT_BUDGET = 1;
export const RETIREMENTS = ['roll', 'repair', 'decommission'];

/** How long a repair that detaches keeps its place in the budget while it cannot begin its evictions. */
const REPAIR_TURN = 15 * MINUTE;

/** Counts the nodes that are being retired against the cluster's budget. It shares no code with the product. */
export class BudgetReferee {
  constructor(
    private readonly cluster: Cluster,
    private readonly now: () => number,
    private readonly budget: number,
  ) {}

  listRetiring(nodes): string[] {
    return nodes.filter((node) => this.#isRetiring(node)).map(({ metadata }) => metadata.name);
  }

  /** What is wrong with these Nodes, once those that are named are cordoned too. */
  findViolations(nodes, ...cordoned: string[]) {
    const names = [...new Set([...this.listRetiring(nodes), ...cordoned])];
    return names.length > this.budget ? [`${names.join(' and ')} are retired at once`] : [];
  }

  /** A roll, a repair or a decommission has cordoned it, and Auto Scaling is not taking it anyway. */
  #isRetiring({ metadata, spec }) {
    const record = JSON.parse(metadata.annotations?.['poolkeeper.dev/drain'] ?? '{}');
    const { instanceId, causes = [], removal, replacement, cordonedAt, evictingSince } = record;
    const untouchedFor = (evictingSince ? Date.parse(evictingSince) : this.now()) - Date.parse(cordonedAt);
    if (removal && replacement?.method === 'detach' && untouchedFor >= REPAIR_TURN) return false;
    const isRetired = causes.some(({ reason }) => RETIREMENTS.includes(reason));
    return spec.unschedulable && isRetired && !this.cluster.aws.lifecycle.states.has(instanceId);
  }
}
