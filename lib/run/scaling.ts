import pMap from 'p-map';
import { Tenure } from '../apply/lease.ts';
import { applyToNode } from '../apply/marks.ts';
import { applyToPool, type PoolOutcome } from '../apply/pools.ts';
import { newsIn, saveState } from '../apply/state.ts';
import {
  type Decision,
  entriesOf,
  movesNode,
  type NodeDecision,
  needsLease,
  nodeSubject,
  type PoolDecision,
  poolSubject,
  unknownEntries,
} from '../decide/scale/decision.ts';
import { decideScaling } from '../decide/scale/scale.ts';
import { readLease } from '../kube/lease.ts';
import { type Entry, entryFor, hold } from '../model/plan.ts';
import { SECOND } from '../model/time.ts';
import { PASS_INTERVAL } from '../model/work.ts';
import type { Cluster } from '../observe/fleet.ts';
import { observeScaling } from '../observe/scaling.ts';
import { entryOfOutcome, failureEntry } from '../report/entries.ts';
import { publishRemarks, type Remark } from '../report/scaling-events.ts';
import { queueStep } from './chain.ts';
import { type Followup, type Run, reportOutcomes, tellNode, writesTo } from './run.ts';

/** Together longer than a Lease that was left to run out. */
const LEASE_RETRY = 5 * SECOND;
const MAX_RETRIES = 8;
/** By then Auto Scaling has tried to launch, and if it failed the next pool need not wait for the minute. */
const FIRST_LOOK = 15 * SECOND;
const NODES_AT_ONCE = 10;

export interface ScalingTerms {
  /** An operator is shown everything. A log is spared what it was told a minute ago. */
  tellsAll: boolean;
  retries: number;
}

/** Sizes a cluster's pools. */
export async function takeScaling(run: Run, cluster: Cluster, terms: ScalingTerms): Promise<void> {
  const writes = writesTo(run, cluster);
  // Before all else, so that taking the Lease from this reading proves that no other run has written since.
  const lease = writes ? await readLease(cluster.kube) : undefined;
  const snapshot = await observeScaling(cluster, run.now());
  const decision = decideScaling(snapshot, snapshot.inventory, cluster.config, run.now());
  if (!writes) {
    const entries = entriesOf(decision, cluster.config.mode === 'observe' ? 'observed' : 'planned');
    for (const entry of entries) if (terms.tellsAll || !isRoutine(entry)) run.report(entry);
    return;
  }

  const tenure = needsLease(decision) ? await Tenure.begin(cluster, lease) : undefined;
  if (needsLease(decision) && !tenure) {
    const givesUp = terms.retries >= MAX_RETRIES;
    run.report(entryFor({ cluster: decision.cluster }, hold('waiting-for-lease'), givesUp ? 'blocked' : 'held'));
    if (!givesUp) await queuePass(run, cluster, LEASE_RETRY, 'next', terms.retries + 1);
    return;
  }
  const groups = snapshot.groups.map(({ name }) => name);
  await new Enforcement(run, cluster, decision, terms).carryOut(tenure, groups);
}

/** What is so of most pools and nodes on most passes. */
function isRoutine({ status, node, target, reason }: Entry): boolean {
  return status === 'held' && (node !== undefined || target !== undefined || reason === 'size-is-right');
}

function queuePass(
  run: Run,
  { config }: Cluster,
  delay: number,
  kind: Followup['kind'],
  retries?: number,
): Promise<void> {
  const time = run.now() + delay;
  return run.schedule({ work: { version: 1, type: 'pass', cluster: config.id, time, retries }, due: time, kind });
}

class Enforcement {
  readonly #remarks: Remark[] = [];

  constructor(
    private readonly run: Run,
    private readonly cluster: Cluster,
    private readonly decision: Decision,
    private readonly terms: ScalingTerms,
  ) {}

  async carryOut(tenure: Tenure | undefined, allGroups: string[]): Promise<void> {
    const { run, cluster, decision } = this;
    const forNodes = (nodes: NodeDecision[]): Promise<unknown> =>
      pMap(nodes, (node) => this.#node(node, tenure), { concurrency: NODES_AT_ONCE });
    let applied: (readonly [PoolDecision, PoolOutcome])[];
    try {
      const changes = decision.pools.map(({ group, change, state }) => [group.name, newsIn(change, state)] as const);
      await saveState(cluster.kube, new Map(changes), run.now(), allGroups);
      await forNodes(decision.nodes.filter(movesNode));
      applied = await pMap(decision.pools, async (pool) => [pool, await this.#pool(pool, tenure)] as const, {
        concurrency: 2,
      });
      const corrections = applied.map(([{ group }, { correction }]) => [group.name, correction] as const);
      await saveState(cluster.kube, new Map(corrections), run.now());
    } finally {
      await tenure?.end();
    }
    await this.#lookAgain(applied);
    await forNodes(decision.nodes.filter((node) => !movesNode(node)));
    await this.#explain();
  }

  async #pool(pool: PoolDecision, tenure: Tenure | undefined): Promise<PoolOutcome> {
    const applied = await applyToPool(this.cluster, tenure, pool, this.run.now());
    for (const { instanceId, ...outcome } of applied.outcomes) {
      const entry = entryOfOutcome({ ...poolSubject(this.decision, pool), instanceId }, outcome);
      if (this.terms.tellsAll || !isRoutine(entry)) this.run.report(entry);
      if (entry.action === 'grow' && entry.status === 'done')
        this.#remarks.push(...pool.helped.map((about) => ({ about, entry })));
    }
    return applied;
  }

  async #node(decision: NodeDecision, tenure: Tenure | undefined): Promise<void> {
    const { run, cluster } = this;
    const { node, record } = decision;
    const subject = nodeSubject(this.decision, decision);
    const outcomes = await applyToNode(cluster.kube, tenure, decision, run.now());
    for (const outcome of outcomes.filter(({ action }) => action.type === 'hold')) {
      this.#remarks.push({ about: node, entry: entryOfOutcome(subject, outcome) });
    }
    const entries = reportOutcomes(
      run,
      subject,
      outcomes.filter(({ action }) => action.type !== 'hold'),
    );
    if (!movesNode(decision)) return;
    if (record && entries.every(({ status }) => status === 'done'))
      await queueStep(run, cluster, node.name, record, 'next', run.now());
    await tellNode(run, cluster, node, entries);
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
    for (const entry of unknownEntries(decision)) run.report(entry);
    const subject = { cluster: decision.cluster };
    const remarks = [
      ...decision.pods.map(({ pod, action }) => ({ about: pod, entry: entryFor(subject, action, 'held') })),
      ...this.#remarks,
    ];
    const news = await publishRemarks(cluster.kube, remarks, run.now()).catch((error: unknown) => {
      run.report(failureEntry(subject, error));
      return [];
    });
    for (const { entry } of this.terms.tellsAll ? remarks : news) if (entry.action === 'hold') run.report(entry);
  }
}
