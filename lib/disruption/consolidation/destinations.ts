import type { ClusterState } from '../../cluster/cluster-state.ts';
import { findScalablePool } from '../../cluster/cluster-state.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import type { Pod } from '../../cluster/pod.ts';
import { isPresent } from '../../cluster/pod.ts';
import type { Labels } from '../../cluster/selector.ts';
import type { StateNode } from '../../cluster/state-node.ts';
import type { PoolOffering } from '../../packing/node-options.ts';
import type { Blocker } from '../../planner/blocker.ts';
import { hold } from '../../planner/blocker.ts';

const PLATFORM_LABELS = ['kubernetes.io/arch', 'kubernetes.io/os'];

/** A node that is there, or one that could be launched. */
export interface Destination {
  pool: ScalablePool | undefined;
  labels: Labels;
  mayBeSpot: boolean;
}

export function describeNode(stateNode: StateNode, state: ClusterState): Destination {
  const { node, instance } = stateNode;
  return {
    pool: findScalablePool(state, stateNode),
    labels: node.labels,
    mayBeSpot: instance?.capacityType === 'spot',
  };
}

export function describeLaunch({ pool, offering: { sample, capacityType } }: PoolOffering): Destination {
  return { pool, labels: sample.labels, mayBeSpot: capacityType === 'spot' || capacityType === 'mixed' };
}

/** Why a node's pods must not end up there, although the scheduler would allow it. */
export function findDestinationBlocker(
  source: StateNode,
  { pool, labels, mayBeSpot }: Destination,
  { config }: ClusterState,
): Blocker | undefined {
  const isTrade = mayBeSpot && source.instance?.capacityType !== 'spot';
  if (isTrade && !config.scaling.consolidation.onDemandToSpot) return hold('not-traded-for-spot');
  // It would launch another spare node for them.
  if (pool?.scaling.spare && pool.group !== source.group)
    return hold('cheaper-not-taken', `${pool.name} keeps spare nodes`);

  // An image that is built for one platform crashes on another.
  const other = PLATFORM_LABELS.find((key) => {
    const [own, theirs = own] = [source.node.labels[key], labels[key]];
    return own !== undefined && own !== theirs && source.pods.some((pod) => isPresent(pod) && !asksFor(pod, key));
  });
  return other === undefined
    ? undefined
    : hold('cheaper-not-taken', `not every pod says that it runs on ${labels[other]}`);
}

function asksFor({ requirements: { nodeTerms = [] } }: Pod, label: string): boolean {
  return nodeTerms.flat().some(({ key }) => key === label);
}
