// What `decommission` and `roll` share: a preview, a question, one write that records the request, and passes until it is met.

import type * as z from 'zod';
import type { RetirablePool } from '../cluster/node-pool.ts';
import { isRetirable, toPoolSubject } from '../cluster/node-pool.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { toJobSettings } from '../config/jobs.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { allowsRetirement } from '../config/settings.ts';
import { duration } from '../config/values.ts';
import type { Cluster } from '../controllers/client-cache.ts';
import { recordPools } from '../controllers/observe/whole-cluster.ts';
import type { Kube } from '../kube/client.ts';
import type { CommandAction } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import { listNodePools } from '../planner/node-pools.ts';
import { type Entry, type Subject, toEntry, toPlan, toPreviewStatus } from '../planner/plan.ts';
import { planPools } from '../planner/planner.ts';
import { listEntries } from '../planner/pools-plan.ts';
import { REASONS, type Reason } from '../planner/reasons.ts';
import { listDistinct } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import { agreesTo } from './confirm.ts';
import { commonOptions, flag } from './options.ts';
import { printPlan } from './output.ts';
import { Session } from './session.ts';

/** Waits that end by themselves, and soon. */
const UNDER_WAY: Reason[] = [
  'waiting-for-drain',
  'waiting-for-capacity',
  'waiting-for-node',
  'waiting-for-lease',
  'changed-meanwhile',
];

/** Waits that end by themselves or at an operator's word, but not soon. */
const PUTTING_OFF: Reason[] = [
  'waiting-for-window',
  'waiting-for-budget',
  'pool-busy',
  'cluster-busy',
  'paused',
  'freeze-window',
  'asleep',
];

export const requestOptions = commonOptions.extend({ yes: flag, cancel: flag, timeout: duration });
type Options = z.output<typeof requestOptions>;

/** What an operator asks of one pool or node. */
export interface OperatorRequest {
  subject: Subject;
  action: CommandAction;
  concerns(entry: Entry): boolean;
  /** What is left of the machines that are to go. */
  findRemains(snapshot: ClusterSnapshot): string | undefined;
  file(kube: Kube): Promise<unknown>;
}

export interface RequestCommand {
  /** The requests, and the cluster as it would be with them filed. */
  prepare(cluster: Cluster): Promise<{ requests: OperatorRequest[]; supposed: ClusterSnapshot }>;
  /** What the operator is about to do, given the preview. */
  describe(cluster: string, preview: Entry[]): string;
}

export async function runRequests(options: Options, { prepare, describe }: RequestCommand): Promise<number> {
  const session = await Session.open(options, { apply: true });
  const [failure] = session.plan().entries;
  if (failure) throw new Error(failure.detail);
  const config = toJobSettings(session.requireOneCluster().config, 'retirement');
  if (config.retirement.enabled === false)
    throw new InputError(`The configuration switches retirement off in ${config.id}.`);
  const enabled = { ...config, retirement: { ...config.retirement, enabled: true } };
  session.config = { ...session.config, clusters: [enabled] };

  const { requests, supposed } = await prepare(session.requireOneCluster());
  const preview = previewRequests(requests, supposed, session.requireOneCluster());
  const plan = toPlan(preview, [config]);
  if (requests.length === 0) return printPlan(plan, options);
  if (config.mode === 'observe') {
    const refusal = hold('unfinished', 'observe mode changes nothing');
    return printPlan(toPlan([...preview, toEntry({ cluster: config.id }, refusal, 'failed')], [config]), options);
  }
  if (!options.yes && !options.cancel && !(await agreesTo(plan, describe(config.id, preview), options))) return 1;
  if (!allowsRetirement(config))
    console.error('The functions will not finish this if it is interrupted, unless "retirement: true" is deployed.');
  return follow(session, requests, options);
}

/** What is to be recorded, and the pass that would follow: all its changes, and its holds where they are to the point. */
function previewRequests(requests: OperatorRequest[], supposed: ClusterSnapshot, { config }: Cluster): Entry[] {
  const plan = planPools(supposed, config, supposed.takenAt);
  const status = toPreviewStatus(config);
  const pass = (plan ? listEntries(plan, status) : []).filter((entry) =>
    entry.status === status
      ? requests.length > 0
      : entry.status !== 'held' || requests.some(({ concerns }) => concerns(entry)),
  );
  return [...requests.map(({ subject, action }) => toEntry(subject, action, status)), ...pass];
}

async function follow(session: Session, requests: OperatorRequest[], options: Options): Promise<number> {
  for (const { file, subject, action } of requests) {
    await file(session.requireOneCluster().kube);
    session.run().report(toEntry(subject, action, 'done'));
  }
  const isOurs = (entry: Entry): boolean => requests.some(({ concerns }) => concerns(entry));
  await session.passWhile((entries) => isUnderWay(entries, isOurs), options.timeout);
  const entries = session.plan().entries.filter((entry) => entry.status !== 'held' || isOurs(entry));
  const unfinished = await findUnfinished(session.requireOneCluster(), requests, entries, options.cancel);
  printPlan(toPlan([...entries, ...unfinished], session.config.clusters), options);
  // What fails in another pool is shown, and is no reason to hold up whatever waits for this one.
  const isElsewhere = (entry: Entry): boolean =>
    !isOurs(entry) && (entry.pool ?? entry.node ?? entry.instanceId ?? entry.workload) !== undefined;
  return [...entries, ...unfinished].some((entry) => entry.status === 'failed' && !isElsewhere(entry)) ? 1 : 0;
}

/** A failure for each request that has not been met, so that nothing goes on to destroy a pool that is still in use. */
async function findUnfinished(
  cluster: Cluster,
  requests: OperatorRequest[],
  entries: Entry[],
  cancels: boolean,
): Promise<Entry[]> {
  const snapshot = cancels ? undefined : await recordPools(cluster, Date.now());
  return requests.flatMap(({ subject, concerns, findRemains }) => {
    const waits = entries.filter(
      (entry) =>
        concerns(entry) &&
        (entry.status === 'blocked' || (entry.status === 'held' && PUTTING_OFF.includes(entry.reason))),
    );
    const remains = snapshot && findRemains(snapshot);
    // With no machine left, only a wait of the pool itself, as for its deletion, is still work.
    const open = remains
      ? waits
      : waits.filter(({ node, instanceId, reason }) => !node && !instanceId && (!cancels || reason === 'paused'));
    if (!remains && open.length === 0) return [];
    const causes = listDistinct(open.map(({ reason }) => REASONS[reason]));
    return toEntry(subject, hold('unfinished', listDistinct([remains, ...causes]).join('; ')), 'failed');
  });
}

function isUnderWay(entries: Entry[], isOurs: (entry: Entry) => boolean): boolean {
  const own = entries.filter(isOurs);
  const lacksRoom = own.some(({ reason }) => reason === 'no-room-elsewhere');
  const isStuck = own.some(({ status }) => status === 'blocked');
  const isMoving = ({ status, reason, action }: Entry): boolean =>
    (status === 'done' && action !== 'emptied') ||
    UNDER_WAY.includes(reason) ||
    (reason === 'waiting-for-replacement' && !isStuck);
  // The last instances are going down, and no node has anything to say.
  const isEnding =
    own.some(({ reason, status }) => reason === 'pool-emptying' && status === 'held') && own.length === 1;
  return (
    isEnding || (lacksRoom ? entries : [...own, ...entries.filter(({ pool, node }) => !pool && !node)]).some(isMoving)
  );
}

/** Gives the test of whether a line is about the pool or, where that has several groups, about this one. */
export function isAbout(pool: RetirablePool): (entry: Entry) => boolean {
  const { group } = toPoolSubject(pool);
  const isOwn = (entry: Entry): boolean =>
    entry.node ? pool.nodes.some(({ node }) => node.name === entry.node) : (entry.group ?? group) === group;
  return (entry) => entry.pool === pool.name && (group === undefined || isOwn(entry));
}

export function listRetirable(snapshot: ClusterSnapshot, cluster: ClusterConfig): RetirablePool[] {
  return listNodePools(snapshot, cluster).filter(isRetirable);
}
