import type { ClusterState } from '../cluster/cluster-state.ts';
import { readDeploymentState } from '../cluster/formats/deployment-state.ts';
import { readRemovalReason } from '../cluster/formats/drain-record.ts';
import { formatPodName, isPresent } from '../cluster/pod.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { Decision, NodeAction } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import { compareBy } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { isAhead, MINUTE } from '../primitives/time.ts';
import type { NodePlan } from './candidate.ts';
import { findWindowWait } from './gates.ts';
import type { DisruptionContext } from './method.ts';
import { findDisruptionRules } from './methods/registry.ts';
import { listRemovals } from './validation.ts';

/** The eventual removals that are under way, and the one pod in the cluster that is deleted for one in spite of its budget. */
export function planDrainsUnderWay(context: DisruptionContext): NodePlan[] {
  const going = listRemovals(context, 'eventual');
  const forced = findForcedPod(going, context.state);
  return [...going.map((stateNode) => toPlan(stateNode, hold('waiting-for-drain'))), ...(forced ? [forced] : [])];
}

function findForcedPod(going: StateNode[], { config, snapshot, scalingData, now }: ClusterState): NodePlan | undefined {
  const { forceAfter, forceInterval } = config.retirement;
  const stored = readDeploymentState(scalingData.listing?.state);
  if (forceAfter === undefined || stored instanceof InputError) return undefined;
  const { forced } = stored;
  const forcedAt = forced && !isAhead(forced.at, now) ? forced.at : 0;
  const isStillStopping = snapshot.pods.some(({ uid, goneBy = 0 }) => uid === forced?.uid && now < goneBy + MINUTE);
  if (now < forcedAt + forceInterval || isStillStopping) return undefined;

  const isOutOfWindow = ({ record }: StateNode): boolean =>
    findDisruptionRules(readRemovalReason(record))?.heedsWindows === true &&
    findWindowWait(config, record?.pool, now) !== undefined;
  const overdue = going
    .filter((each) => now >= (each.record?.evictingSince ?? now) + forceAfter && !isOutOfWindow(each))
    .sort(compareBy(({ record }) => record?.evictingSince ?? now));
  for (const stateNode of overdue) {
    for (const { pod: name, by: detail } of stateNode.record?.blocked ?? []) {
      const pod = stateNode.pods.find((each) => formatPodName(each) === name && isPresent(each));
      if (pod) return toPlan(stateNode, { type: 'delete-pod', reason: 'blocked-too-long', pod, detail });
    }
  }
  return undefined;
}

function toPlan({ node, record }: StateNode, action: Decision<NodeAction>): NodePlan {
  return { node, pool: record?.pool, class: 'eventual', actions: [action] };
}
