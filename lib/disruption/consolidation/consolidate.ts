import type { ClusterState } from '../../cluster/cluster-state.ts';
import type { ConsolidationState } from '../../cluster/formats/consolidation.ts';
import { readDeploymentState } from '../../cluster/formats/deployment-state.ts';
import type { Blocker } from '../../planner/blocker.ts';
import { hold } from '../../planner/blocker.ts';
import { ignoreUnreadable } from '../../primitives/errors.ts';
import { DAY, formatTime, isAhead, MINUTE } from '../../primitives/time.ts';
import type { ScaleUp } from '../../provisioning/scale-up.ts';
import type { NodePlan } from '../candidate.ts';
import type { DisruptionContext } from '../method.ts';
import { createExplainer } from './explain.ts';
import type { ConsolidationPlan, NodeStanding } from './plan.ts';
import { advanceMove, foundNoCapacity } from './progress.ts';
import { proposeMove } from './propose.ts';
import type { Scope, Source } from './scope.ts';
import { findScope } from './scope.ts';

const SECOND_BACKOFF = 15 * MINUTE;

/** One move at a time: the one under way goes on, or the next is looked for. */
export function planConsolidation(
  context: DisruptionContext,
  scaleUp: ScaleUp,
  uncordoned: NodePlan[],
): ConsolidationPlan {
  const stored = readConsolidation(context.state);
  if (!stored.move || !foundNoCapacity(stored.move, context.state))
    return continueFrom(stored, context, scaleUp, uncordoned);
  // It has cost nothing, and its offerings are barred now, so the next cheapest move need not wait.
  const rest = { failures: stored.failures };
  const plan = continueFrom(rest, context, scaleUp, uncordoned);
  return { ...plan, state: plan.state ?? rest };
}

function continueFrom(
  stored: ConsolidationState,
  context: DisruptionContext,
  scaleUp: ScaleUp,
  uncordoned: NodePlan[],
): ConsolidationPlan {
  const { state } = context;
  const { move } = stored;
  if (!state.config.scaling.enabled || !state.config.scaling.consolidation.enabled)
    return { nodes: new Map(), state: (move ?? stored.failures) ? {} : undefined };
  if (!state.config.scaling.scaleDown.enabled && !move)
    return { nodes: new Map(), remark: hold('node-needed', 'nothing is consolidated while scaleDown is off') };
  // A node may be needed by a pod that has not been looked at.
  if (scaleUp.deferred.length > 0) return { nodes: new Map() };

  const scope = findScope(context, scaleUp.nominated, move?.groups);
  const backoff = move ? undefined : findBackoff(stored, state);
  if (backoff) return { nodes: new Map(), remark: backoff };
  if (!move) {
    const [proposal, explain] = [
      proposeMove(context, scope, scaleUp.plan, stored),
      createExplainer(scope, scaleUp.plan),
    ];
    // Whatever scale-down would remove without consolidation, it does once there is no move to disturb.
    const isPassedOver = proposal.nodes.size === 0;
    return addStandings(proposal, scope, (source) => ({ blocker: explain(source), isPassedOver }));
  }

  const isUndone =
    uncordoned.some(({ node }) => move.nodes.some(({ instanceId }) => instanceId === node.instanceId)) ||
    state.scalablePools.some(({ scaling }) => (scaling.state.undoneAt ?? 0) > move.since);
  return addStandings(advanceMove(scope, stored, move, isUndone), scope, () => ({
    blocker: hold('waiting-for-turn', 'a move is under way'),
  }));
}

function readConsolidation({ snapshot }: ClusterState): ConsolidationState {
  // A state that cannot be read counts as a pause.
  return ignoreUnreadable(readDeploymentState(snapshot.stored?.state))?.consolidation ?? {};
}

/** Something that the model does not know of may defeat every move. So each failure doubles the wait, and churn dies down. */
function findBackoff({ failures }: ConsolidationState, { config, now }: ClusterState): Blocker | undefined {
  if (!failures || isAhead(failures.at, now)) return undefined;
  const { count, at } = failures;
  const until =
    at + (count > 1 ? Math.min(SECOND_BACKOFF * 2 ** (count - 2), DAY) : config.scaling.scaleDown.delayAfterFailure);
  return now < until
    ? hold('waiting-for-cooldown', `the last consolidation saved nothing; until ${formatTime(until)}`)
    : undefined;
}

/** Says of every other node why it stays. */
function addStandings(
  plan: ConsolidationPlan,
  scope: Scope,
  explain: (source: Source) => NodeStanding,
): ConsolidationPlan {
  const others = scope.sources.filter(({ stateNode }) => !plan.nodes.has(stateNode.node.name));
  const standings = [
    ...[...scope.passedOver].map(([{ node }, blocker]): [string, NodeStanding] => [
      node.name,
      { blocker, isPassedOver: true },
    ]),
    ...[...scope.blocked].map(([{ node }, blocker]): [string, NodeStanding] => [node.name, { blocker }]),
    ...others.map((source): [string, NodeStanding] => [source.stateNode.node.name, explain(source)]),
  ];
  return { ...plan, nodes: new Map([...standings, ...plan.nodes]) };
}
