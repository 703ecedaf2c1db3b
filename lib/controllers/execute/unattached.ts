import { terminateInstance } from '../../aws/ec2.ts';
import { decideUnattached, type UnattachedDecision } from '../../cleanup/unattached.ts';
import { findLatestFailure, type LaunchIntent } from '../../cluster/formats/launches.ts';
import { isReleased } from '../../cluster/formats/pause.ts';
import { type PoolState, readPoolState } from '../../cluster/formats/pool-state.ts';
import { findMember } from '../../cluster/group.ts';
import type { Instance } from '../../cluster/instance.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { readState, toStateKey } from '../../kube/state.ts';
import type { LaunchAction, Outcome } from '../../planner/actions.ts';
import { block, hold } from '../../planner/blocker.ts';
import { toEntry } from '../../planner/plan.ts';
import { groupBy, remember, toCanonical } from '../../primitives/collections.ts';
import { InputError } from '../../primitives/errors.ts';
import { type Attachments, attachToGroup } from '../../providers/groups/attach.ts';
import { readGroup } from '../../providers/groups/find.ts';
import { sendIntent } from '../../providers/groups/fleet-launch.ts';
import { reviewIntent } from '../../provisioning/intents.ts';
import { recordAttempts } from '../../provisioning/unavailable-offerings.ts';
import { queuePass } from '../chain.ts';
import type { Cluster } from '../client-cache.ts';
import { HeldLease, observeLease } from '../lease.ts';
import { cacheNodes, createNodeFinder, createWorkFinder } from '../observe/nodes.ts';
import { FIRST_LOOK, LEASE_RETRY, MAX_RETRIES, type PassTerms } from '../pass-terms.ts';
import { saveIntents, saveState } from '../record/state.ts';
import { type Run, reportOutcomes, writesTo } from '../run.ts';
import type { Result } from './attempt.ts';
import { attempt } from './attempt.ts';

/** Finishes the launches of flexible types. Each write follows a fresh reading, so any taking of the Lease will do. */
export async function executeUnattached(
  run: Run,
  cluster: Cluster,
  snapshot: ClusterSnapshot,
  { retries }: PassTerms,
): Promise<void> {
  if (!writesTo(run, cluster) || isReleased(snapshot.pauses)) return;
  const decisions = decideUnattached(snapshot, cluster.config, run.now());
  const writes = decisions.filter(({ action }) => action.type !== 'hold');
  for (const { subject, action } of decisions) if (action.type === 'hold') run.report(toEntry(subject, action, 'held'));

  const lease = writes.length > 0 && (await HeldLease.begin(cluster, await observeLease(cluster, run.now()), run.now));
  if (lease) await applyWrites(run, cluster, lease, writes).finally(() => lease.end());
  if (lease === undefined) {
    run.report(toEntry({ cluster: cluster.config.id }, hold('waiting-for-lease'), 'held'));
    if (retries < MAX_RETRIES) await queuePass(run, cluster, LEASE_RETRY, 'next', retries + 1);
  }
  await closeIntents(cluster, snapshot, run.now());
}

async function applyWrites(run: Run, cluster: Cluster, lease: HeldLease, writes: UnattachedDecision[]): Promise<void> {
  const nodes = cacheNodes(cluster.kube);
  const [findNode, findWork] = [createNodeFinder(cluster.kube, nodes), createWorkFinder(cluster.kube, nodes)];
  const attaching = groupBy(
    writes.flatMap(({ action }) => (action.type === 'attach' ? action : [])),
    ({ group }) => group,
  );
  const attachments = new Map<string, Promise<Attachments>>();

  const attach = async (group: string, id: string): Promise<Result> => {
    const ids = attaching.get(group)?.map(({ instanceId }) => instanceId) ?? [];
    const { attached, failures } = await remember(attachments, group, () => attachToGroup(cluster, lease, group, ids));
    if (failures.has(id)) throw failures.get(id);
    return { result: attached.includes(id) ? 'done' : 'absent' };
  };
  const terminate = async (group: string, instance: Instance): Promise<Result | Outcome> => {
    if ((await findNode(instance)) || findMember(await readGroup(cluster, group), instance.id))
      return { result: 'absent' };
    if (await findWork(instance, run.now()))
      return { action: block('instance-left-behind', 'it has no Node, and pods may be running on it'), result: 'done' };
    await lease.write((aws) => terminateInstance(aws, instance.id));
    return { result: 'done' };
  };
  const perform = (action: LaunchAction): Promise<Result> => {
    switch (action.type) {
      case 'attach':
        return attach(action.group, action.instanceId);
      case 'terminate':
        return terminate(action.group, action.instance);
      case 'launch':
        return repeatLaunch(run, cluster, lease, action.intent);
    }
  };
  for (const { subject, action } of writes)
    reportOutcomes(run, subject, [await attempt<LaunchAction>(action, perform)]);
}

async function repeatLaunch(run: Run, cluster: Cluster, lease: HeldLease, seen: LaunchIntent): Promise<Result> {
  const { kube } = cluster;
  const [data, group] = await Promise.all([readState(kube), readGroup(cluster, seen.group)]);
  const state = readPoolState(data[toStateKey(seen.group)], seen.group);
  // The pass that stored it may have had its answer since.
  if (
    !group ||
    state instanceof InputError ||
    !state.intents?.some(({ token, instanceIds }) => token === seen.token && !instanceIds)
  )
    return { result: 'absent' };

  const { intent, attempt: sent } = await sendIntent(cluster, lease, group, seen);
  const { count, error } = sent;
  // That a repeat is refused does not say that the first call was.
  const isAnswered = intent.instanceIds !== undefined && (count > 0 || error?.kind !== 'refusal');
  if (isAnswered) await saveIntents(kube, [intent], run.now());
  await saveState(kube, [[group.name, recordAttempts(state, [sent], [], run.now())]], run.now());
  if (isAnswered) await queuePass(run, cluster, error ? 0 : FIRST_LOOK, error ? 'next' : 'resting');
  return error ? { result: 'failed', detail: error.cause } : { result: 'done' };
}

async function closeIntents({ kube }: Cluster, snapshot: ClusterSnapshot, now: number): Promise<void> {
  const stored = snapshot.stored?.intents ?? [];
  const changed = stored
    .map((intent) => reviewIntent(intent, snapshot, now))
    .filter(({ intent }, index) => toCanonical(intent) !== toCanonical(stored[index]));
  const refusals = changed.flatMap(({ intent, failure }) => {
    const toChange = ({ fleetRefusal }: PoolState) => ({ fleetRefusal: findLatestFailure([fleetRefusal, failure]) });
    return failure ? [[intent.group, toChange] as const] : [];
  });
  await saveState(kube, refusals, now);
  await saveIntents(
    kube,
    changed.map(({ intent }) => intent),
    now,
  );
}
