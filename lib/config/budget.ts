export type Budget = { nodes: number } | { percent: number };

/** How many of so many nodes may go at a time. It is at least one, or a small pool could never begin. */
export function countAllowed(budget: Budget, nodes: number): number {
  return 'nodes' in budget ? budget.nodes : Math.max(1, Math.floor((nodes * budget.percent) / 100));
}
