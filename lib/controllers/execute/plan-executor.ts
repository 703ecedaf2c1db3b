import pMap from 'p-map';
import { recordOf } from '../../cluster/formats/drain-record.ts';
import { pickUnstored } from '../../cluster/formats/pool-state.ts';
import { PASS_INTERVAL } from '../../cluster/formats/work.ts';
import type { Node } from '../../cluster/node.ts';
import { estateKey } from '../../cluster/pool-resource.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import type { EstateDecision } from '../../decommission/decommission-plan.ts';
import { reportChange } from '../../drain/report.ts';
import { isStateFull } from '../../kube/state.ts';
import { blocked, type Entry, entryFor, hold } from '../../planner/plan.ts';
import { draftPoolNotifications } from '../../planner/pool-notifications.ts';
import {
  type Decision,
  does,
  movesNode,
  type NodeDecision,
  nodeSubject,
  type PoolDecision,
  poolSubject,
  remarkEntries,
} from '../../planner/pool-plan.ts';
import type { Reason } from '../../planner/reasons.ts';
import { SECOND } from '../../primitives/time.ts';
import { entryOfOutcome, explanationOf, failureEntry } from '../../report/entries.ts';
import { publishRemarks, type Remark } from '../../report/scaling-events.ts';
import { queuePass, queueStep } from '../chain.ts';
import type { Cluster } from '../client-cache.ts';
import type { HeldLease } from '../lease.ts';
import { announce } from '../record/notifications.ts';
import { saveState } from '../record/state.ts';
import { type Run, reportOutcomes, tellNode } from '../run.ts';
import { applyToEstate } from './decommission.ts';
import { applyToNode } from './nodes.ts';
import { applyToPool, type PoolOutcome } from './scaling.ts';

export const MAX_RETRIES = 8;
const ROUTINE: Reason[] = [
  'size-is-right',
  'up-to-date',
  'pool-empty',
  'pool-gone',
  'signals',
  'no-signal',
  'minimum',
  'window',
  'pinned',
];
/** By then Auto Scaling has tried to launch, and if it failed the next pool need not wait for the minute. */
const FIRST_LOOK = 15 * SECOND;
const NODES_AT_ONCE = 10;

export interface ScalingTerms {
  /** An operator is shown everything. A log is spared what it was told a minute ago. */
  tellsAll: boolean;
  retries: number;
}

/** What is so of most pools and nodes on most passes. */
export function isRoutine({ status, node, target, reason }: Entry): boolean {
  return status === 'held' && (node !== undefined || target !== undefined || ROUTINE.includes(reason));
}

/** Carries out one pass's decision. */
export class PlanExecutor {
  readonly #remarks: Remark[] = [];

  constructor(
    private readonly run: Run,
    private readonly cluster: Cluster,
    private readonly decision: Decision,
    private readonly terms: ScalingTerms,
  ) {}

  async carryOut(lease: HeldLease | undefined, snapshot: ClusterSnapshot): Promise<void> {
    const { run, cluster, decision } = this;
    let applied: (readonly [PoolDecision, PoolOutcome])[];
    try {
      if (!(await this.#save(snapshot))) return await this.#growOnly(lease);
      const spared = new Set<Node>();
      for (const estate of decision.estates)
        for (const node of await this.#estate(estate, lease, snapshot)) spared.add(node);
      const moves = decision.nodes.filter(
        (each) => movesNode(each) && !(spared.has(each.node) && each.record?.removal),
      );
      await this.#move(moves, lease);
      applied = await pMap(decision.pools, async (pool) => [pool, await this.#pool(pool, lease)] as const, {
        concurrency: 2,
      });
      const corrections = applied.map(([{ group }, { correction }]) => [group.name, correction] as const);
      await saveState(cluster.kube, corrections, run.now());
    } finally {
      await lease?.end();
    }
    await this.#lookAgain(applied);
    const rest = decision.nodes.filter((node) => !movesNode(node));
    await this.#nodes(rest, lease);
    await this.#explain();
  }

  /** Returns whether there was room for the state. */
  async #save({ groups }: ClusterSnapshot): Promise<boolean> {
    const { run, cluster, decision } = this;
    const changes = [
      ...decision.pools.map(({ group, change, state }) => [group.name, pickUnstored(change, state)] as const),
      ...decision.estates.map(
        ({ estate, change }) => [estateKey(estate.facts), pickUnstored(change, estate.state)] as const,
      ),
    ];
    try {
      await saveState(
        cluster.kube,
        changes,
        run.now(),
        groups.map(({ name }) => name),
      );
      return true;
    } catch (error) {
      if (!isStateFull(error)) throw error;
      run.report(
        entryFor({ cluster: decision.cluster }, blocked('state-full', 'pools grow, and nothing is removed'), 'held'),
      );
      return false;
    }
  }

  /** A size is set from a fresh reading, so growing needs no state. A roll does: it would surge again in every pass. */
  async #growOnly(lease: HeldLease | undefined): Promise<void> {
    for (const pool of this.decision.pools) {
      const actions = pool.actions.filter(({ type, reason }) => type === 'grow' && reason !== 'roll');
      await this.#pool({ ...pool, actions, change: {}, unregistered: [], unprotect: undefined }, lease);
    }
  }

  /** A drain may count on the room, and on the share of a budget, of a node that is given back. */
  async #move(moves: NodeDecision[], lease: HeldLease | undefined): Promise<void> {
    const releases = moves.filter((move) => does(move, 'uncordon'));
    const areBack = (await this.#nodes(releases, lease)).every(({ status }) => status === 'done');
    const wait = hold('waiting-for-budget', 'a node that is to be given back is still cordoned');
    const others = moves
      .filter((move) => !does(move, 'uncordon'))
      .map((move) => (areBack || !does(move, 'cordon') ? move : { ...move, actions: [wait], record: undefined }));
    await this.#nodes(others, lease);
  }

  /** Returns the nodes whose drains are not to begin after all. */
  async #estate(
    decision: EstateDecision,
    lease: HeldLease | undefined,
    { scalingData }: ClusterSnapshot,
  ): Promise<Node[]> {
    const { run, cluster, terms } = this;
    const { estate } = decision;
    const { outcomes, correction, mayGrow } = await applyToEstate(cluster, lease, decision, scalingData?.listing);
    for (const { instanceId, ...outcome } of outcomes) {
      const entry = entryOfOutcome({ ...poolSubject(this.decision, estate), instanceId }, outcome);
      if (terms.tellsAll || !isRoutine(entry)) run.report(entry);
    }
    await saveState(cluster.kube, [[estateKey(estate.facts), correction]], run.now());
    announce(run, poolSubject(this.decision, estate), {
      news: draftPoolNotifications(estate.state, decision.change, decision.actions),
    });
    return mayGrow ? estate.stateNodes.map(({ node }) => node) : [];
  }

  async #pool(pool: PoolDecision, lease: HeldLease | undefined): Promise<PoolOutcome> {
    const applied = await applyToPool(this.cluster, lease, pool, this.run.now());
    for (const { instanceId, ...outcome } of applied.outcomes) {
      const entry = entryOfOutcome({ ...poolSubject(this.decision, pool), instanceId }, outcome);
      if (this.terms.tellsAll || !isRoutine(entry)) this.run.report(entry);
      if (entry.action === 'grow' && entry.status === 'done')
        this.#remarks.push(...pool.helped.map((about) => ({ about, entry })));
    }
    const news = draftPoolNotifications(pool.state, { ...pool.change, ...applied.correction }, pool.actions);
    announce(this.run, poolSubject(this.decision, pool), { news });
    return applied;
  }

  async #nodes(decisions: NodeDecision[], lease: HeldLease | undefined): Promise<Entry[]> {
    return (await pMap(decisions, (each) => this.#node(each, lease), { concurrency: NODES_AT_ONCE })).flat();
  }

  async #node(decision: NodeDecision, lease: HeldLease | undefined): Promise<Entry[]> {
    const { run, cluster } = this;
    const { node, record } = decision;
    const subject = nodeSubject(this.decision, decision);
    const outcomes = await applyToNode(cluster, lease, decision, run.now());
    for (const outcome of outcomes.filter(({ action }) => action.type === 'hold')) {
      this.#remarks.push({ about: node, entry: entryOfOutcome(subject, outcome), isRetiring: decision.isRetiring });
    }
    const entries = reportOutcomes(
      run,
      subject,
      outcomes.filter(({ action }) => action.type !== 'hold'),
    );
    if (!movesNode(decision)) return entries;
    for (const entry of entries.filter(({ status, action }) => status === 'done' && action !== 'delete-pod')) {
      announce(run, subject, reportChange(recordOf(node), record, explanationOf(entry), run.now()));
    }
    if (record && entries.every(({ status }) => status === 'done'))
      await queueStep(run, cluster, node.name, record, 'next', run.now());
    await tellNode(run, cluster, node, entries);
    return entries;
  }

  async #lookAgain(applied: (readonly [PoolDecision, PoolOutcome])[]): Promise<void> {
    const { run, cluster, terms } = this;
    const growth = applied.flatMap(([{ state }, { outcomes }]) =>
      outcomes.filter(({ action }) => action.type === 'grow').map(({ result }) => ({ result, state })),
    );
    // A pool that refused only a moment ago has had its turn behind the others.
    const isThwarted = growth.some(
      ({ result, state }) =>
        result === 'absent' || (result === 'failed' && run.now() > (state.refusedAt ?? 0) + 2 * PASS_INTERVAL),
    );
    if (isThwarted && terms.retries < MAX_RETRIES) await queuePass(run, cluster, 0, 'next', terms.retries + 1);
    else if (growth.some(({ result }) => result === 'done')) await queuePass(run, cluster, FIRST_LOOK, 'resting');
  }

  async #explain(): Promise<void> {
    const { run, cluster, decision } = this;
    for (const entry of remarkEntries(decision)) if (this.terms.tellsAll || !isRoutine(entry)) run.report(entry);
    const subject = { cluster: decision.cluster };
    const remarks = [
      ...decision.pods.map(({ pod, action }) => ({ about: pod, entry: entryFor(subject, action, 'held') })),
      ...this.#remarks,
    ];
    const news = await publishRemarks(cluster.kube, remarks, run.now()).catch((error: unknown) => {
      run.report(failureEntry(subject, error));
      return [];
    });
    // What is blocked is told in every pass, since that feeds the alarm.
    const told = new Set(
      this.terms.tellsAll ? remarks : [...news, ...remarks.filter(({ entry }) => entry.status === 'blocked')],
    );
    for (const { entry } of told) if (entry.action === 'hold') run.report(entry);
  }
}
