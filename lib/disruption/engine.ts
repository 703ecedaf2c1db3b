import type { Scene } from '../cluster/cluster-state.ts';
import { keepsCordon, removalReasonOf } from '../cluster/formats/drain-record.ts';
import { isOff } from '../cluster/instance.ts';
import { isPresent, type Pod, someNames } from '../cluster/pod.ts';
import { type StateNode, withDrainRecord } from '../cluster/state-node.ts';
import { isDoomedByAnother } from '../cluster/taints.ts';
import { allowedBy, type Budget } from '../config/budget.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { withRemoval } from '../drain/removal.ts';
import { blankRecord } from '../interruption/intake.ts';
import { type Action, asBlocked, hold } from '../planner/plan.ts';
import type { NodeDecision } from '../planner/pool-plan.ts';
import { by, distinct, groupBy } from '../primitives/collections.ts';
import { HOUR } from '../primitives/time.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import { findPodBlocker } from './blockers.ts';
import { bindingOf, type Cohort, findGateOn } from './method.ts';
import { budgetFinder } from './scale-down-blockers.ts';
import { Rehearsal } from './simulation.ts';
import { ZoneBalance } from './zones.ts';

const DEFAULT_BUDGET: Budget = { percent: 10 };

export interface Batch {
  nodes: NodeDecision[];
  /** The cluster with these pods where they will go, and those that have no place as pending. */
  scene: Scene;
  /** The pods that kept a cohort from filling its budget. */
  stranded: Map<Cohort, Pod[]>;
}

interface Turn {
  cohort: Cohort;
  stateNode: StateNode;
}

/** Whether a decommission, a roll or a ceiling has cordoned it, and its machine is still up. */
export function isGoing({ record, instance, member }: StateNode): boolean {
  const reason = removalReasonOf(record);
  const isUp = !isOff(instance) && instance?.state !== 'going-down' && !member?.lifecycle.startsWith('Terminat');
  return isUp && reason !== undefined && reason !== 'scale-down';
}

/** Chooses the nodes that are drained next: as many as the budgets allow, of those whose pods fit elsewhere. */
export function decideBatch(cohorts: Cohort[], scene: Scene, cluster: ClusterConfig): Batch {
  const rehearsal = new Rehearsal(scene);
  rehearsal.schedulePod(scene.unplaced);
  for (const stateNode of scene.stateNodes.filter(({ condition }) => condition === 'leaving'))
    rehearsal.evacuate(stateNode);
  const quota = new Quota(cohorts, scene, cluster);

  const verdicts = new Map<Turn, Action | undefined>();
  const crowded: Turn[] = [];
  const zones = new ZoneBalance(scene);
  const replaced = new Set<Turn>();
  const turns = turnsOf(cohorts, scene);
  const bindings = findBindings(turns, scene, rehearsal.simulator, zones);
  for (const turn of turns) {
    const { cohort, stateNode } = turn;
    const gate = findGateOn(stateNode, cohort.reason, scene);
    const uneven = cohort.keepsSize ? undefined : zones.findBlocker(stateNode);
    if (cohort.keepsSize || (uneven && cohort.mayReplace)) replaced.add(turn);
    const wait =
      bindings.get(turn) ?? gate ?? cohort.wait ?? quota.refusal(cohort) ?? (replaced.has(turn) ? undefined : uneven);
    const fits = (left: Pod[]): boolean => left.length === 0 || !cohort.needsRoom;
    const left = wait ? [] : rehearsal.simulator.fork(() => rehearsal.evacuate(stateNode), fits);
    if (!wait && fits(left)) {
      quota.take(cohort);
      if (!replaced.has(turn)) zones.take(stateNode);
    }
    if (!fits(left)) crowded.push(turn);
    verdicts.set(
      turn,
      fits(left) ? wait : hold('no-room-elsewhere', left.length > 1 ? someNames(left) : undefined, left[0]),
    );
  }

  // Room is bought only for the nodes that could go if they had it.
  const stranded = new Map<Cohort, Pod[]>();
  const awaiting = new Set<StateNode>();
  const pending: Pod[] = [];
  for (const { cohort, stateNode } of crowded) {
    if (quota.refusal(cohort)) continue;
    quota.take(cohort);
    const left = rehearsal.evacuate(stateNode);
    awaiting.add(stateNode);
    stranded.set(cohort, [...(stranded.get(cohort) ?? []), ...left]);
    if (cohort.buysRoom && scene.scaling.enabled) {
      pending.push(...left.map((pod) => ({ ...pod, node: undefined, unschedulableSince: cohort.since })));
    }
  }

  const nodes = [...verdicts].map(([turn, wait]): NodeDecision => {
    const { cohort, stateNode } = turn;
    return {
      node: stateNode.node,
      pool: cohort.pool,
      ...(wait ? { actions: [wait] } : beginning(turn, replaced.has(turn), scene.now)),
    };
  });
  const begun = new Map(nodes.map(({ node, record }) => [node, record]));
  const stateNodes = scene.stateNodes.map((stateNode): StateNode => {
    const record = begun.get(stateNode.node);
    const isEmptied = record !== undefined || awaiting.has(stateNode) || isGoing(stateNode);
    if (!isEmptied) return { ...stateNode, pods: [...stateNode.pods, ...rehearsal.guestsOf(stateNode)] };
    const pods = stateNode.pods.filter((pod) => !isPresent(pod));
    return { ...(record ? withDrainRecord(stateNode, record) : stateNode), pods, condition: 'leaving' };
  });
  return { nodes, stranded, scene: { ...scene, stateNodes, pending: [...scene.pending, ...pending] } };
}

/** What keeps each node. That blocks nothing yet while its cohort has enough others to go on with. */
function findBindings(
  turns: Turn[],
  scene: Scene,
  simulator: SchedulingSimulator,
  zones: ZoneBalance,
): Map<Turn, Action | undefined> {
  return new Map(
    [...groupBy(turns, ({ cohort }) => cohort)].flatMap(([{ reason, needsRoom, surplus, mayReplace }, own]) => {
      const found = own.map(({ stateNode }) => bindingOf(stateNode, reason, scene, needsRoom ? simulator : undefined));
      const free = own.filter(
        ({ stateNode }, index) => !found[index] && (mayReplace || !zones.findLastingBlocker(stateNode)),
      );
      const hasOthers = free.length >= Math.max(1, surplus);
      return own.map((turn, index) => {
        const binding = found[index];
        return [turn, binding && hasOthers ? asBlocked(binding, false) : binding] as const;
      });
    }),
  );
}

/** Nodes that cost little come first, and last those that a disruption budget would keep in the way. */
function turnsOf(cohorts: Cohort[], { scalingData }: Scene): Turn[] {
  const budgetsOf = budgetFinder(scalingData.podDisruptionBudgets);
  // A node on standby, or with another controller's taint, only looks as if it were leaving. It is told why it stays.
  const isFree = ({ record, condition, member, node, instance }: StateNode): boolean =>
    !keepsCordon(record?.phase) &&
    (condition !== 'leaving' ||
      member?.lifecycle === 'Standby' ||
      (isDoomedByAnother(node) && instance?.state === 'running'));
  return cohorts
    .flatMap((cohort) => [...cohort.members.keys()].filter(isFree).map((stateNode) => ({ cohort, stateNode })))
    .map((turn) => {
      const present = turn.stateNode.pods.filter(isPresent);
      return {
        ...turn,
        pods: present.length,
        isBlocked: present.flatMap(budgetsOf).some(({ allowed }) => allowed < 1),
      };
    })
    .sort(
      by(
        ({ isBlocked }) => isBlocked,
        ({ cohort }) => !cohort.isRequested,
        ({ stateNode }) => stateNode.condition === 'usable',
        ({ pods }) => pods,
        ({ stateNode }) => stateNode.node.name,
      ),
    );
}

function beginning(
  { cohort, stateNode }: Turn,
  keepsSize: boolean,
  now: number,
): Pick<NodeDecision, 'actions' | 'record'> {
  const { instance, record, group, pods } = stateNode;
  const { reason, pool, floor, isRequested, members } = cohort;
  const before = record ?? (instance && blankRecord(instance, pool, now));
  const terms = { reason, floor, isRequested, keepsSize: keepsSize || undefined, patience: HOUR };
  const forced = distinct(pods.filter(isPresent).map(findPodBlocker)).map((blocker) => ({
    ...blocker,
    detail: `${blocker.detail}, and is evicted once forceAfter has passed`,
  }));
  return {
    actions: [{ type: 'cordon', reason, detail: members.get(stateNode) }, ...forced],
    record: before && withRemoval({ ...before, pool, group: group?.name }, pods.filter(isPresent), terms, now),
  };
}

/** What is left of the budgets of the pools and of the cluster. */
class Quota {
  readonly #limit: number;
  readonly #going: (string | undefined)[];
  readonly #begun: Cohort[] = [];

  constructor(cohorts: Cohort[], { stateNodes }: Scene, { retirement: { budget } }: ClusterConfig) {
    const nodes = stateNodes.filter(({ node }) => node.compute === 'ec2').length;
    // A pool's own budget is not cut down by a default.
    const own = cohorts.map((cohort) => (cohort.budget ? allowedBy(cohort.budget, cohort.size) : 0));
    this.#limit = budget ? allowedBy(budget, nodes) : Math.max(allowedBy(DEFAULT_BUDGET, nodes), ...own);
    this.#going = stateNodes.filter(isGoing).map(({ record }) => record?.pool);
  }

  refusal(cohort: Cohort): Action | undefined {
    const { pool, budget, size, surplus, reason } = cohort;
    const allowed = budget ? allowedBy(budget, size) : Number.POSITIVE_INFINITY;
    const full = (limit: number, where: string): Action =>
      hold('waiting-for-budget', `${limit} at a time in the ${where}`);
    if (this.#going.filter((each) => each === pool).length >= allowed) return full(allowed, 'pool');
    if (this.#going.length >= this.#limit) return full(this.#limit, 'cluster');
    return this.#begun.filter((each) => each === cohort).length < surplus
      ? undefined
      : hold(reason === 'roll' ? 'waiting-for-replacement' : 'at-minimum');
  }

  take(cohort: Cohort): void {
    this.#going.push(cohort.pool);
    this.#begun.push(cohort);
  }
}
