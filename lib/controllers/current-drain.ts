import { describeInstances } from '../aws/ec2.ts';
import { findRecord, readRecord } from '../cluster/formats/drain-record.ts';
import type { StepWork } from '../cluster/formats/work.ts';
import { isTerminable } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import { isWithinNotice } from '../drain/causes.ts';
import { isAtRest } from '../drain/pace.ts';
import type { Drain } from '../drain/reads.ts';
import { reportLoss } from '../drain/report.ts';
import { isDoomed } from '../drain/storm.ts';
import { toDrainSubject, toUnreadableEntry } from '../drain/subjects.ts';
import { getNode } from '../kube/nodes.ts';
import { hold, markBlocked } from '../planner/blocker.ts';
import { toEntry } from '../planner/plan.ts';
import { listDistinct } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { queueNotice, queueStep } from './chain.ts';
import type { Cluster } from './client-cache.ts';
import { observeDrain } from './observe/drains.ts';
import { peekNodes } from './observe/nodes.ts';
import { announce } from './record/notifications.ts';
import { type Run, writesTo } from './run.ts';

export interface StepRequest {
  work: StepWork;
  /** An earlier attempt may have advanced the record and died before it queued the next step. */
  repeated: boolean;
}

/**
 * Reads a storm's Nodes from the cache, except those with two steps in this batch. There the cache could match the step
 * that has been overtaken, and the other would pass for its copy.
 */
export async function peekStormNodes(run: Run, cluster: Cluster, requests: StepRequest[]): Promise<Node[]> {
  const isAlone = (work: StepWork): boolean => requests.filter((other) => other.work.node === work.node).length === 1;
  const inStorm = requests.filter(({ work }) => work.isStorm && isAlone(work) && writesTo(run, cluster));
  const names = inStorm.map(({ work }) => work.node);
  // A Node may bear another's name as its hostname label, and so come along although it has two steps.
  return (await peekNodes(cluster.kube, names)).filter(({ name }) => names.includes(name));
}

/** The drain that the request is a step of, or undefined if the request has been overtaken. */
export async function findCurrentDrain(
  run: Run,
  cluster: Cluster,
  request: StepRequest,
  peeked: Node[] = [],
): Promise<Drain | undefined> {
  const { work, repeated } = request;
  const subject = { cluster: cluster.config.id, node: work.node };
  const drop = (entry = toEntry(subject, hold('stale-work'), 'held')): undefined => void run.report(entry);
  if (!writesTo(run, cluster))
    return drop(toEntry(subject, hold('stale-work', 'the cluster is in observe mode'), 'held'));

  const node = findPeekedNode(peeked, work, run.now()) ?? (await getNode(cluster.kube, work.node));
  if (!node || (work.uid && node.uid !== work.uid)) return void (await endLostDrain(run, cluster, request));
  const record = readRecord(node);
  if (record instanceof InputError) return drop(toUnreadableEntry(toDrainSubject(cluster.config, node), record));
  if (record?.step === work.step) return observeDrain(cluster, node, record);
  if (record && repeated) await queueStep(run, cluster, node, record, isAtRest(record) ? 'resting' : 'copy', run.now());
  return drop();
}

/** The record went with its Node, so the step is all that is left of the drain. */
async function endLostDrain(run: Run, { config, aws }: Cluster, { work, repeated }: StepRequest): Promise<void> {
  const { node, open, warning, detached: instanceId } = work;
  const subject = { cluster: config.id, node };
  const inPool = { ...subject, pool: open?.pool };
  if (open && !repeated) announce(run, inPool, reportLoss(open.reason, work.deadline));
  run.report(toEntry({ ...inPool, instanceId }, hold('node-gone'), 'held'));
  if (warning && isWithinNotice(warning, run.now())) await queueNotice(run, config.id, warning, 0);

  const [instance] = await describeInstances(aws, listDistinct([instanceId]));
  if (instance?.group !== undefined || !isTerminable(instance)) return;
  // Passes see to one that has the tag.
  const action = markBlocked(hold('instance-left-behind', 'its Node is gone'), !instance?.detached);
  run.report(toEntry({ ...subject, instanceId }, action, 'held'));
}

/** The cache will do if it has caught up with the step. The step's write fails if it was behind. */
function findPeekedNode(peeked: Node[], work: StepWork, now: number): Node | undefined {
  const node = peeked.find(({ uid }) => uid === work.uid);
  const record = node && findRecord(node);
  return record?.step === work.step && isDoomed(record, now) ? node : undefined;
}
