import pMap from 'p-map';
import { findRecord } from '../../cluster/formats/drain-record.ts';
import type { NotificationDraft } from '../../cluster/formats/notification.ts';
import { pickUnstored } from '../../cluster/formats/pool-state.ts';
import { PASS_INTERVAL } from '../../cluster/formats/work.ts';
import type { NodePool } from '../../cluster/node-pool.ts';
import { toPoolSubject } from '../../cluster/node-pool.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import type { DecommissionPlan } from '../../decommission/decommission-plan.ts';
import type { NodePlan } from '../../disruption/candidate.ts';
import { does, movesNode } from '../../disruption/candidate.ts';
import { reportChange } from '../../drain/report.ts';
import { isStateFull, toDeploymentKey } from '../../kube/state.ts';
import { addsCapacity } from '../../planner/action-traits.ts';
import { block, hold } from '../../planner/blocker.ts';
import { type Entry, toEntry } from '../../planner/plan.ts';
import { draftPoolNotifications } from '../../planner/pool-notifications.ts';
import type { PoolsPlan, ScalingPlan } from '../../planner/pools-plan.ts';
import { listRemarkEntries, toNodeSubject } from '../../planner/pools-plan.ts';
import { toStateName } from '../../providers/kinds.ts';
import { explainEntry, toFailureEntry, toOutcomeEntry } from '../../report/entries.ts';
import { publishRemarks, type Remark } from '../../report/scaling-events.ts';
import { queuePass, queueStep } from '../chain.ts';
import type { Cluster } from '../client-cache.ts';
import type { HeldLease } from '../lease.ts';
import { FIRST_LOOK, MAX_RETRIES, type PassTerms, reportNotable } from '../pass-terms.ts';
import { announce } from '../record/notifications.ts';
import { saveDeploymentState, saveState } from '../record/state.ts';
import { type Run, reportOutcomes, tellNode } from '../run.ts';
import { applyDecommission } from './decommission.ts';
import { applyToNode } from './nodes.ts';
import { recordLaunching } from './scale-up.ts';
import { applyScaling } from './scaling.ts';
import type { PoolOutcome } from './unregistered.ts';

const NODES_AT_ONCE = 10;
const POOLS_AT_ONCE = 10;

type Applied = readonly [ScalingPlan, PoolOutcome];

/** Carries out one pass's plan for the pools, in an order that is safe to be killed in. */
export class PlanExecutor {
  readonly #remarks: Remark[] = [];

  constructor(
    private readonly run: Run,
    private readonly cluster: Cluster,
    private readonly plan: PoolsPlan,
    private readonly lease: HeldLease | undefined,
    private readonly terms: PassTerms,
  ) {}

  /** Returns whether a pool has launched less than was planned, so that planning again would try something else. */
  async execute(snapshot: ClusterSnapshot): Promise<boolean> {
    const { run, cluster, plan } = this;
    const scaling = plan.scaling.map((each) => ({
      ...each,
      change: { ...each.change, ...recordLaunching(each, run.now()) },
    }));
    let applied: Applied[];
    try {
      if (!(await this.#saveState(scaling, snapshot))) {
        await this.#scaleUpOnly();
        return false;
      }
      const spared = new Set<string>();
      for (const each of plan.decommissions)
        for (const name of await this.#decommission(each, snapshot)) spared.add(name);
      await this.#moveNodes(
        plan.nodes.filter((each) => movesNode(each) && !(spared.has(each.node.name) && each.record?.removal)),
      );
      applied = await pMap(scaling, async (each) => [each, await this.#scale(each)] as const, {
        concurrency: POOLS_AT_ONCE,
      });
      const corrections = applied.map(([{ pool }, { correction }]) => [pool.group.name, correction] as const);
      await saveState(cluster.kube, corrections, run.now());
    } finally {
      await this.lease?.end();
    }
    await this.#lookAgain(applied);
    await this.#applyToNodes(plan.nodes.filter((each) => !movesNode(each)));
    await this.#explain();
    return applied.some(([, { isShort }]) => isShort);
  }

  /** Returns whether there was room for the state. */
  async #saveState(scaling: ScalingPlan[], { groups }: ClusterSnapshot): Promise<boolean> {
    const { run, cluster, plan } = this;
    const changes = [
      ...scaling.map(({ pool, change }) => [pool.group.name, pickUnstored(change, pool.scaling.state)] as const),
      ...plan.decommissions.map(
        ({ pool, change }) => [toStateName(pool.id), pickUnstored(change, pool.lifecycle.state)] as const,
      ),
    ];
    try {
      await saveState(
        cluster.kube,
        changes,
        run.now(),
        groups.map(({ name }) => name),
      );
      const { consolidation } = plan;
      if (consolidation)
        await saveDeploymentState(cluster.kube, toDeploymentKey(cluster.config.owner), { consolidation });
      return true;
    } catch (error) {
      if (!isStateFull(error)) throw error;
      run.report(
        toEntry({ cluster: plan.cluster }, block('state-full', 'pools scale up, and nothing is removed'), 'held'),
      );
      return false;
    }
  }

  /** A size is set from a fresh reading, so scaling up needs no state. A roll or a move does: it would launch again in every pass. */
  async #scaleUpOnly(): Promise<void> {
    for (const each of this.plan.scaling) {
      const actions = each.actions.filter(addsCapacity);
      const pool = { ...each.pool, scaling: { ...each.pool.scaling, launchesDirectly: false } };
      await this.#scale({ ...each, pool, actions, change: {}, unregistered: [], unprotect: undefined });
    }
  }

  /** A drain may count on the room, and on the share of a budget, of a node that is uncordoned. */
  async #moveNodes(moves: NodePlan[]): Promise<void> {
    const cancellations = moves.filter((move) => does(move, 'uncordon'));
    const areCancelled = (await this.#applyToNodes(cancellations)).every(({ status }) => status === 'done');
    const wait = hold('waiting-for-budget', 'a node that is to be uncordoned is still cordoned');
    const others = moves
      .filter((move) => !does(move, 'uncordon'))
      .map((move) => (areCancelled || !does(move, 'cordon') ? move : { ...move, actions: [wait], record: undefined }));
    await this.#applyToNodes(others);
  }

  /** Returns the names of the nodes whose drains are not to begin after all. */
  async #decommission(plan: DecommissionPlan, { scalingData }: ClusterSnapshot): Promise<string[]> {
    const { run, cluster } = this;
    const { pool, change, actions } = plan;
    const { outcomes, correction, mayScaleUp } = await applyDecommission(
      cluster,
      this.lease,
      plan,
      scalingData?.listing,
    );
    this.#reportPool(pool, outcomes);
    await saveState(cluster.kube, [[toStateName(pool.id), correction]], run.now());
    this.#announcePool(pool, draftPoolNotifications(pool.lifecycle.state, change, actions));
    return mayScaleUp ? pool.nodes.map(({ node }) => node.name) : [];
  }

  async #scale(plan: ScalingPlan): Promise<PoolOutcome> {
    const { pool, change, actions, helped } = plan;
    const applied = await applyScaling(this.cluster, this.lease, plan, this.run.now());
    const entry = this.#reportPool(pool, applied.outcomes).find(
      ({ action, status }) => action === 'grow' && status === 'done',
    );
    if (entry) this.#remarks.push(...helped.map((about) => ({ about, entry })));
    this.#announcePool(pool, draftPoolNotifications(pool.scaling.state, { ...change, ...applied.correction }, actions));
    return applied;
  }

  #reportPool(pool: NodePool, outcomes: PoolOutcome['outcomes']): Entry[] {
    const entries = outcomes.map(({ instanceId, ...outcome }) =>
      toOutcomeEntry({ cluster: this.plan.cluster, ...toPoolSubject(pool), instanceId }, outcome),
    );
    reportNotable(this.run, this.terms, entries);
    return entries;
  }

  #announcePool(own: NodePool, given: NotificationDraft[]): void {
    const { pool, group } = toPoolSubject(own);
    const drafts = given.map((draft) => (group ? { ...draft, text: `${group}: ${draft.text}` } : draft));
    announce(this.run, { cluster: this.plan.cluster, pool }, { drafts });
  }

  async #applyToNodes(plans: NodePlan[]): Promise<Entry[]> {
    return (await pMap(plans, (each) => this.#applyToNode(each), { concurrency: NODES_AT_ONCE })).flat();
  }

  async #applyToNode(plan: NodePlan): Promise<Entry[]> {
    const { run, cluster } = this;
    const { node, record } = plan;
    const subject = toNodeSubject(this.plan, plan);
    const outcomes = await applyToNode(cluster, this.lease, plan, run.now());
    for (const outcome of outcomes.filter(({ action }) => action.type === 'hold')) {
      this.#remarks.push({
        about: node,
        entry: toOutcomeEntry(subject, outcome),
        isRetiring: plan.class === 'eventual',
      });
    }
    const entries = reportOutcomes(
      run,
      subject,
      outcomes.filter(({ action }) => action.type !== 'hold'),
    );
    if (!movesNode(plan)) return entries;

    for (const entry of entries.filter(({ status, action }) => status === 'done' && action !== 'delete-pod')) {
      announce(run, subject, reportChange(findRecord(node), record, explainEntry(entry), run.now()));
    }
    if (record && entries.every(({ status }) => status === 'done'))
      await queueStep(run, cluster, node, record, 'next', run.now());
    await tellNode(run, cluster, node, entries);
    return entries;
  }

  async #lookAgain(applied: Applied[]): Promise<void> {
    const { run, cluster, terms } = this;
    const scaleUps = applied.flatMap(([{ pool }, { outcomes, isShort }]) =>
      outcomes
        .filter(({ action, result }) => action.type === 'grow' && (!isShort || result === 'done'))
        .map(({ result }) => ({ result, state: pool.scaling.state })),
    );
    // A pool that refused only a moment ago has had its turn behind the others.
    const isThwarted = scaleUps.some(
      ({ result, state }) =>
        result === 'absent' || (result === 'failed' && run.now() > (state.refusedAt ?? 0) + 2 * PASS_INTERVAL),
    );
    if (isThwarted && terms.retries < MAX_RETRIES) await queuePass(run, cluster, 0, 'next', terms.retries + 1);
    else if (scaleUps.some(({ result }) => result === 'done')) await queuePass(run, cluster, FIRST_LOOK, 'resting');
  }

  async #explain(): Promise<void> {
    const { run, cluster, plan } = this;
    reportNotable(run, this.terms, listRemarkEntries(plan));

    const subject = { cluster: plan.cluster };
    const remarks = [
      ...plan.pods.map(({ pod, blocker }) => ({ about: pod, entry: toEntry(subject, blocker, 'held') })),
      ...this.#remarks,
    ];
    const published = await publishRemarks(cluster.kube, remarks, run.now()).catch((error: unknown) => {
      run.report(toFailureEntry(subject, error));
      return [];
    });
    // What is blocked is told in every pass, since that feeds the alarm.
    const told = new Set(
      this.terms.tellsAll ? remarks : [...published, ...remarks.filter(({ entry }) => entry.status === 'blocked')],
    );
    for (const { entry } of told) if (entry.action === 'hold') run.report(entry);
  }
}
