import pMap from 'p-map';
import { MAX_DETACHED_IDS } from '../aws/groups.ts';
import { heedsOutage } from '../drain/breakdown.ts';
import { type Drain, findCostlyReads } from '../drain/reads.ts';
import type { Action } from '../planner/actions.ts';
import { SECOND } from '../primitives/time.ts';
import { toFailureEntry } from '../report/entries.ts';
import { createBarrier } from './barrier.ts';
import type { Cluster } from './client-cache.ts';
import { findCurrentDrain, peekStormNodes, type StepRequest } from './current-drain.ts';
import { Detacher } from './execute/detach.ts';
import { observeDrains } from './observe/drains.ts';
import { stepUnderLease } from './removals.ts';
import { type Failures, noteFailure, type Run } from './run.ts';
import { type PlannedStep, planStep, takeStep } from './step.ts';

/** As many as can share a call to detach them. */
const NODES_AT_ONCE = MAX_DETACHED_IDS;
/** How long a slow node of a storm may keep the others from queuing their next steps. */
const STORM_PATIENCE = SECOND;

/** Runs the queued steps of one cluster, the most pressing first. */
export async function takeSteps<Request extends StepRequest>(
  run: Run,
  cluster: Cluster,
  requests: Request[],
): Promise<Failures<Request>> {
  const failures: Failures<Request> = new Map();
  const runEach = async (items: Request[], task: (request: Request) => Promise<void>): Promise<void> => {
    const guard = (request: Request): Promise<void> =>
      task(request).catch((error: unknown) =>
        noteFailure(run, failures, request, { cluster: cluster.config.id, node: request.work.node }, error),
      );
    await pMap(items, guard, { concurrency: NODES_AT_ONCE });
  };

  const findDeadline = ({ work }: Request): number => work.deadline ?? Number.MAX_VALUE;
  const ordered = requests.toSorted((a, b) => findDeadline(a) - findDeadline(b));
  const drains = new Map<Request, Drain>();
  const peeked = await peekStormNodes(run, cluster, requests);
  await runEach(ordered, async (request) => {
    const drain = await findCurrentDrain(run, cluster, request, peeked);
    // Two copies of a step in one batch would write the same record, and each take the write for its own.
    const isCopy = [...drains.values()].some(({ node }) => node.name === drain?.node.name);
    if (drain && !isCopy) drains.set(request, drain);
  });
  if (drains.size === 0) return failures;

  const observation = await observeDrains(cluster, [...drains.values()], run.now());
  for (const error of observation.errors) run.report(toFailureEntry({ cluster: cluster.config.id }, error));
  const { snapshot, hasAllNodes } = observation;
  const plans = new Map<Request, PlannedStep>();
  await runEach(ordered, async (request) => {
    const drain = drains.get(request);
    if (!drain) return;
    if (!hasAllNodes && findCostlyReads(drain, cluster.config, snapshot.takenAt).allNodes) {
      throw new Error("The cluster's nodes could not be listed");
    }
    // Interruption drains go on when the pauses cannot be read. Voluntary drains wait.
    if (!snapshot.pauses && (drain.record.removal || heedsOutage(drain.node, drain.record, snapshot.takenAt)))
      throw new Error('Whether the work is paused could not be read');
    plans.set(request, planStep(cluster, drain, snapshot));
  });

  const filterPlanning = (wanted: Action['type']): [Request, PlannedStep][] =>
    [...plans].filter(([, { step }]) => step.actions.some(({ type }) => type === wanted));
  const removals = new Map(filterPlanning('remove'));
  const detacher = new Detacher(cluster, snapshot.instances, filterPlanning('detach').length);
  const inStorm = [...plans.keys()].filter(({ work }) => work.isStorm);
  const gather = createBarrier(inStorm.length, NODES_AT_ONCE, STORM_PATIENCE);
  await runEach(ordered, async (request) => {
    const plan = plans.get(request);
    if (plan && !removals.has(request)) await takeStep(run, cluster, request, plan, { detacher, gather });
  });
  for (const [request, { drain }] of removals) {
    await runEach([request], () =>
      stepUnderLease(run, cluster, drain, snapshot, (fresh, lease) =>
        takeStep(run, cluster, request, planStep(cluster, drain, fresh), { lease }),
      ),
    );
  }
  return failures;
}
