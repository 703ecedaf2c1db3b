import pMap from 'p-map';
import { terminateInstance, untagAsDetached } from '../../aws/ec2.ts';
import { removeInstance } from '../../aws/group-writes.ts';
import { completeHook, sendHeartbeat } from '../../aws/lifecycle.ts';
import type { Node } from '../../cluster/node.ts';
import { keepsOrder } from '../../drain/evictions.ts';
import { deletePod, evictPod } from '../../kube/pods.ts';
import type { DrainAction, DrainDecision, Eviction, Outcome } from '../../planner/actions.ts';
import { toMessage } from '../../primitives/errors.ts';
import { SECOND } from '../../primitives/time.ts';
import { deleteOwningClaim } from '../../providers/karpenter/claims.ts';
import type { Cluster } from '../client-cache.ts';
import { type HeldLease, requireLease } from '../lease.ts';
import type { Result } from './attempt.ts';
import { attempt } from './attempt.ts';
import { Detacher } from './detach.ts';

const EVICTIONS_AT_ONCE = 10;
/** How long the evictions of a storm's node go on before one more is made at a time. */
const RAMP_UP = SECOND / 2;

export interface Target {
  instanceId: string;
  node: Node | undefined;
  lease?: HeldLease | undefined;
  detacher?: Detacher | undefined;
  isStorm?: boolean | undefined;
}

/**
 * Makes the calls of a plan whose record is already on the Node. One that fails stops no other, and is planned
 * again by the next step.
 */
export async function applyActions(cluster: Cluster, target: Target, actions: DrainDecision[]): Promise<Outcome[]> {
  const apply = (action: DrainDecision): Promise<Outcome> =>
    attempt<DrainAction>(action, (each) => perform(cluster, target, each));
  // Whatever lets the machine go comes after the pods have been told.
  const endsMachine = ({ type }: DrainDecision): boolean => ['complete-hook', 'terminate', 'remove'].includes(type);
  const [others, evictions] = await Promise.all([
    pMap(
      actions.filter((action) => action.type !== 'evict' && !endsMachine(action)),
      apply,
    ),
    applyEvictions(
      actions.filter(({ type }) => type === 'evict'),
      apply,
      target,
    ),
  ]);
  const areTold = evictions.every(({ result }) => result === 'done' || result === 'deleted');
  // A hook that has another reason, such as its deadline, is completed whatever has become of the pods.
  const isDue = ({ type, reason }: DrainDecision): boolean =>
    areTold || (type === 'complete-hook' && reason !== 'terminate-hook');
  return [...others, ...evictions, ...(await pMap(actions.filter(endsMachine).filter(isDue), apply))];
}

/** Where their order matters, none overtakes one that has failed. A budget's refusal is planned for. */
async function applyEvictions(
  evictions: DrainDecision[],
  apply: (action: DrainDecision) => Promise<Outcome>,
  { isStorm }: Target,
): Promise<Outcome[]> {
  if (!evictions.some(({ reason }) => keepsOrder(reason)))
    return isStorm ? rampUp(evictions, apply) : pMap(evictions, apply, { concurrency: EVICTIONS_AT_ONCE });
  const outcomes: Outcome[] = [];
  for (const eviction of evictions) if (outcomes.at(-1)?.result !== 'failed') outcomes.push(await apply(eviction));
  return outcomes;
}

/**
 * Begins with one call at a time. Ten for each node would only queue at the API server, ahead of the cordons that are
 * still to come, and each would need a connection of its own. Where the calls are slow or many, it comes to ten all the same.
 */
async function rampUp<Item, Answer>(items: Item[], call: (item: Item) => Promise<Answer>): Promise<Answer[]> {
  const answers: Answer[] = [];
  const waiting = items.entries();
  const work = async (): Promise<void> => {
    for (const [index, item] of waiting) answers[index] = await call(item);
  };
  const workers = [work()];
  const timer = setInterval(() => workers.length < EVICTIONS_AT_ONCE && workers.push(work()), RAMP_UP);
  // The list grows meanwhile.
  for (const worker of workers) await worker;
  clearInterval(timer);
  return answers;
}

async function perform(cluster: Cluster, target: Target, action: DrainAction): Promise<Result> {
  const { instanceId, node, lease, detacher = new Detacher(cluster) } = target;
  const { aws, kube } = cluster;
  switch (action.type) {
    case 'evict':
      return evict(cluster, action);
    case 'heartbeat':
      return { result: await sendHeartbeat(aws, action.hook, instanceId) };
    case 'complete-hook':
      return { result: await completeHook(aws, action.hook, instanceId) };
    case 'detach':
      await detacher.detach({ instanceId, group: action.group, node: node?.name });
      return { result: 'done' };
    case 'delete-claim': {
      const claim = node && (await deleteOwningClaim(kube, node));
      return claim ? { result: 'done', detail: claim } : { result: 'absent' };
    }
    case 'untag':
      await untagAsDetached(aws, instanceId);
      return { result: 'done' };
    case 'terminate':
      await terminateInstance(aws, instanceId);
      return { result: 'done' };
    case 'remove':
      await requireLease(lease).write((limited) => removeInstance(limited, instanceId, action));
      return { result: 'done' };
    // Marks were made by the write of the record, and `notify` is only reported.
    case 'record':
    case 'cordon':
    case 'uncordon':
    case 'mark-out-of-service':
    case 'drained':
    case 'notify':
      return { result: 'done' };
  }
}

async function evict({ kube }: Cluster, { pod, graceSeconds, orDeleteWithin }: Eviction): Promise<Result> {
  const hurried = orDeleteWithin !== undefined;
  const eviction = evictPod(kube, pod, graceSeconds, { hurried });
  // At a last call, an eviction that fails leaves the pod where one that is refused does.
  const blocker = await (hurried ? eviction.catch(toMessage) : eviction);
  if (blocker === undefined) return { result: 'done' };
  if (orDeleteWithin === undefined) return { result: 'blocked', detail: blocker };
  await deletePod(kube, pod, orDeleteWithin);
  return { result: 'deleted', detail: `with ${orDeleteWithin}s of grace, in spite of: ${blocker}` };
}
