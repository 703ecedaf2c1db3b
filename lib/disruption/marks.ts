import type { Node } from '../cluster/node.ts';

/** It makes the node a last choice, so that an evicted pod is seldom moved a second time. */
const RETIRING = 'poolkeeper.dev/retiring';

export function isMarkedRetiring({ taints }: Node): boolean {
  return taints.some(({ key }) => key === RETIRING);
}

export function withRetiringMark(node: Node, isRetiring: boolean): Node {
  if (isMarkedRetiring(node) === isRetiring) return node;
  const others = node.taints.filter(({ key }) => key !== RETIRING);
  return { ...node, taints: isRetiring ? [...others, { key: RETIRING, effect: 'PreferNoSchedule' }] : others };
}
