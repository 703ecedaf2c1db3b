// https://github.com/kubernetes/autoscaler/blob/cluster-autoscaler-release-1.34/cluster-autoscaler/FAQ.md#how-does-scale-down-work

import type { ScalablePool } from '../../cluster/node-pool.ts';
import type { StateNode } from '../../cluster/state-node.ts';
import { findUnneededSince } from '../../cluster/taints.ts';
import type { ScaleDown } from '../../config/schema.ts';
import { findListedPool, isSteered } from '../../config/settings.ts';
import type { Blocker } from '../../planner/blocker.ts';
import { hold } from '../../planner/blocker.ts';
import { groupBy } from '../../primitives/collections.ts';
import { formatPercent } from '../../primitives/format.ts';
import { findUpcomingNode } from '../../provisioning/upcoming-nodes.ts';
import type { Candidate, DisruptionRules } from '../candidate.ts';
import { drawUpTerms, findCooldown, findStop, isRemovable, listGoing } from '../graceful.ts';
import type { DisruptionContext, Method } from '../method.ts';

export const SCALE_DOWN_RULES: DisruptionRules = {
  reason: 'scale-down',
  class: 'graceful',
  isExplicit: false,
  heedsWindows: false,
  findWithdrawal: (_view, record, config) => {
    const { scaling } = config;
    const listed = findListedPool(config, record.pool);
    const isSized = (scaling.enabled && listed?.scaling !== false) || isSteered(listed ?? {});
    const isOff = [isSized, scaling.scaleDown.enabled, listed?.scaleDown?.enabled].includes(false);
    return isOff ? hold('node-needed', 'scaling down has been switched off') : undefined;
  },
};

/** A method whose nodes go once they have been unneeded for a while, with nothing launched in their place. */
export function defineScaleDownMethod(name: string, covers: (stateNode: StateNode) => boolean): Method {
  return {
    name,
    rules: SCALE_DOWN_RULES,
    findCandidates: (context) => {
      const byGroup = groupBy(context.state.nodes, ({ group }) => group);
      const wait = findCooldown(context);
      return context.state.scalablePools.flatMap((pool) =>
        findInPool(context, pool, byGroup.get(pool.group) ?? [], covers, wait),
      );
    },
  };
}

function findInPool(
  context: DisruptionContext,
  pool: ScalablePool,
  nodes: StateNode[],
  covers: (stateNode: StateNode) => boolean,
  wait: Blocker | undefined,
): Candidate[] {
  const { state, surges, consolidation } = context;
  const { scaleDown } = pool.scaling;
  const terms = { ...drawUpTerms(context, pool, nodes, SCALE_DOWN_RULES), wait };
  // Consolidation plans for all of its nodes together, and a removal beside that would send pods where they cannot stay.
  const isConsolidated = ({ node }: StateNode): boolean => {
    const standing = consolidation?.nodes.get(node.name);
    return standing !== undefined && !standing.isPassedOver;
  };
  const isFree = (each: StateNode): boolean =>
    covers(each) && isRemovable(each) && !isConsolidated(each) && !findUpcomingNode(each, state);
  const free = findStop(pool) || surges.get(pool)?.terms.isMarked ? [] : nodes.filter(isFree);
  return [
    ...listGoing(context, pool, nodes, terms).filter(({ stateNode }) => covers(stateNode)),
    ...free.map((stateNode) => ({
      stateNode,
      terms,
      blocker: findUse(stateNode, scaleDown),
      notBefore: findRemovalTime(stateNode, scaleDown, state.now),
    })),
  ];
}

function findUse({ utilization }: StateNode, settings: ScaleDown): Blocker | undefined {
  const { resource, share } = settings.ignoreDaemonSets ? utilization.withoutDaemons : utilization.overall;
  const threshold = resource === 'gpu' ? settings.gpuUtilization : settings.utilization;
  return share >= threshold
    ? hold('node-in-use', `${formatPercent(share)} of its ${resource}, and it may go below ${formatPercent(threshold)}`)
    : undefined;
}

function findRemovalTime({ node, condition }: StateNode, { after, unreadyAfter }: ScaleDown, now: number): number {
  return findUnneededSince(node, now) + (condition === 'unready' ? unreadyAfter : after);
}
