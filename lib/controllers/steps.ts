import pMap from 'p-map';
import { MAX_DETACHED_IDS } from '../aws/groups.ts';
import { computeSizeWithout } from '../cluster/group.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { heedsOutage } from '../drain/breakdown.ts';
import { type Drain, findCostlyReads } from '../drain/reads.ts';
import { reportChange } from '../drain/report.ts';
import { decideStep, type Step } from '../drain/step.ts';
import { isToldInStorm, mayWriteLater } from '../drain/storm.ts';
import { toDrainSubject } from '../drain/subjects.ts';
import { toNodeView } from '../drain/view.ts';
import type { Action } from '../planner/actions.ts';
import { explainEntry, toFailureEntry } from '../report/entries.ts';
import { queueStep } from './chain.ts';
import type { Cluster } from './client-cache.ts';
import { findCurrentDrain, peekStormNodes, type StepRequest } from './current-drain.ts';
import { isDecrement } from './execute/decommission.ts';
import { Detacher } from './execute/detach.ts';
import { applyActions, type Target } from './execute/drain.ts';
import { observeDrains } from './observe/drains.ts';
import { advanceRecord, noteOutcomes } from './record/drain-record.ts';
import { announce } from './record/notifications.ts';
import { saveSizeAfterRemoval, saveState } from './record/state.ts';
import { stepUnderLease } from './removals.ts';
import { type Failures, noteFailure, type Run, reportOutcomes, tellNode } from './run.ts';

/** As many as can share a call to detach them. */
const NODES_AT_ONCE = MAX_DETACHED_IDS;

interface PlannedStep {
  drain: Drain;
  snapshot: ClusterSnapshot;
  step: Step;
}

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
  await runEach(ordered, async (request) => {
    const plan = plans.get(request);
    if (plan && !removals.has(request)) await takeStep(run, cluster, request, plan, { detacher });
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

/** Decided as of the observation, since what was read depends on the time. */
function planStep({ config }: Cluster, drain: Drain, snapshot: ClusterSnapshot): PlannedStep {
  const { node, record } = drain;
  return { drain, snapshot, step: decideStep(toNodeView(snapshot, node, record), record, config, snapshot.takenAt) };
}

async function takeStep(
  run: Run,
  cluster: Cluster,
  request: StepRequest,
  { drain, snapshot, step }: PlannedStep,
  shared: Pick<Target, 'lease' | 'detacher'>,
): Promise<void> {
  const { node, record } = drain;
  const now = snapshot.takenAt;
  const { isStorm } = request.work;
  const writesLater = isStorm && mayWriteLater(node, record, step, now);
  const written = writesLater ? node : await advanceRecord(cluster.kube, node, step.record);
  if (!written) {
    await findCurrentDrain(run, cluster, request);
    return;
  }
  const subject = toDrainSubject(cluster.config, node, record);
  const outcomes = await applyActions(cluster, { instanceId: record.instanceId, node, ...shared }, step.actions);
  const entries = reportOutcomes(run, subject, outcomes);
  const uncordon = entries.find(({ action }) => action === 'uncordon');
  announce(
    run,
    { ...subject, eventId: entries[0]?.eventId },
    reportChange(record, step.record, uncordon && explainEntry(uncordon), now),
  );
  // Should this write fail, the next step repeats some calls, all of which can bear that.
  const reportFailure = (error: unknown): void => run.report(toFailureEntry(subject, error));
  await noteOutcomes(cluster.kube, written, outcomes, run.now()).catch(reportFailure);
  if (record.group && step.actions.some(({ reason }) => reason === 'drain-failed')) {
    await saveState(cluster.kube, [[record.group, { undoneAt: now }]], now).catch(reportFailure);
  }
  const group = snapshot.groups.find(({ name }) => name === record.group);
  if (group && outcomes.some((outcome) => isDecrement(outcome) && outcome.action.reason === 'decommission')) {
    await saveSizeAfterRemoval(cluster.kube, group.name, computeSizeWithout(group, record.instanceId)).catch(
      reportFailure,
    );
  }
  if (step.record) {
    const unwritten = writesLater ? step.record : undefined;
    const awaited = { ...step.record, step: unwritten ? record.step : step.record.step };
    await queueStep(run, cluster, node.name, awaited, step.resting ? 'resting' : 'next', now, { isStorm, unwritten });
  }
  await tellNode(run, cluster, node, isStorm ? entries.filter(isToldInStorm) : entries);
}
