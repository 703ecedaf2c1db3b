import { computeSizeWithout } from '../cluster/group.ts';
import type { Node } from '../cluster/node.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { Drain } from '../drain/reads.ts';
import { reportChange } from '../drain/report.ts';
import { decideStep, type Step } from '../drain/step.ts';
import { computeStormDue } from '../drain/storm.ts';
import { toDrainSubject } from '../drain/subjects.ts';
import { toNodeView } from '../drain/view.ts';
import type { Outcome } from '../planner/actions.ts';
import { explainEntry, toFailureEntry } from '../report/entries.ts';
import { queueStep } from './chain.ts';
import type { Cluster } from './client-cache.ts';
import { findCurrentDrain, type StepRequest } from './current-drain.ts';
import { isDecrement } from './execute/decommission.ts';
import { applyActions, type Target } from './execute/drain.ts';
import { advanceRecord, noteOutcomes } from './record/drain-record.ts';
import { announce } from './record/notifications.ts';
import { saveSizeAfterRemoval, saveState } from './record/state.ts';
import { type Run, reportOutcomes, tellNode } from './run.ts';

export interface PlannedStep {
  drain: Drain;
  snapshot: ClusterSnapshot;
  step: Step;
}

/** What a step has in common with the others of its batch. */
interface Shared extends Pick<Target, 'lease' | 'detacher'> {
  /** Waits for the other steps of a storm, so that their next ones travel as one batch too. */
  gather?(): Promise<void>;
}

/** Decided as of the observation, since what was read depends on the time. */
export function planStep({ config }: Cluster, drain: Drain, snapshot: ClusterSnapshot): PlannedStep {
  const { node, record } = drain;
  return { drain, snapshot, step: decideStep(toNodeView(snapshot, node, record), record, config, snapshot.takenAt) };
}

/** Writes the step's record, makes its calls, and queues the next. */
export async function takeStep(
  run: Run,
  cluster: Cluster,
  request: StepRequest,
  planned: PlannedStep,
  { gather, ...shared }: Shared,
): Promise<void> {
  const { drain, snapshot, step } = planned;
  const { node, record, pods } = drain;
  const { isStorm } = request.work;
  const now = snapshot.takenAt;
  const written = await advanceRecord(cluster.kube, node, step.record);
  if (!written) return void (await findCurrentDrain(run, cluster, request));

  const subject = toDrainSubject(cluster.config, node, record);
  const target = { instanceId: record.instanceId, node, isStorm, ...shared };
  const outcomes = await applyActions(cluster, target, step.actions);
  const entries = reportOutcomes(run, subject, outcomes);
  const uncordon = entries.find(({ action }) => action === 'uncordon');
  announce(
    run,
    { ...subject, eventId: entries[0]?.eventId },
    reportChange(record, step.record, uncordon && explainEntry(uncordon), now),
  );
  await recordOutcomes(run, cluster, written, planned, outcomes);

  if (isStorm) await gather?.();
  if (step.record) {
    const due = isStorm ? computeStormDue(step.record, pods, outcomes, now) : step.record.due;
    await queueStep(run, cluster, node, { ...step.record, due }, step.resting ? 'resting' : 'next', now, isStorm);
  }
  await tellNode(run, cluster, node, entries, isStorm);
}

/** Should these writes fail, the next step repeats some calls, all of which can bear that. */
async function recordOutcomes(
  run: Run,
  { config, kube }: Cluster,
  written: Node,
  { drain: { node, record }, snapshot, step }: PlannedStep,
  outcomes: Outcome[],
): Promise<void> {
  const now = snapshot.takenAt;
  const reportFailure = (error: unknown): void =>
    run.report(toFailureEntry(toDrainSubject(config, node, record), error));
  await noteOutcomes(kube, written, outcomes, run.now()).catch(reportFailure);
  if (record.group && step.actions.some(({ reason }) => reason === 'drain-failed')) {
    await saveState(kube, [[record.group, { undoneAt: now }]], now).catch(reportFailure);
  }
  const group = snapshot.groups.find(({ name }) => name === record.group);
  if (group && outcomes.some((outcome) => isDecrement(outcome) && outcome.action.reason === 'decommission')) {
    await saveSizeAfterRemoval(kube, group.name, computeSizeWithout(group, record.instanceId)).catch(reportFailure);
  }
}
