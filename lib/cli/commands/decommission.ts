import type * as z from 'zod';
import type { ClusterConfig } from '../../config/schema.ts';
import { allowsRetirement } from '../../config/settings.ts';
import { duration } from '../../config/values.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { recordPools } from '../../controllers/observe/whole-cluster.ts';
import { DELETED_WHEN_EMPTY } from '../../decommission/advance.ts';
import { hold } from '../../planner/blocker.ts';
import { type Entry, toEntry, toPlan, toPreviewStatus } from '../../planner/plan.ts';
import { planPools } from '../../planner/planner.ts';
import { listEntries } from '../../planner/pools-plan.ts';
import type { Reason } from '../../planner/reasons.ts';
import { REASONS } from '../../planner/reasons.ts';
import { listDistinct } from '../../primitives/collections.ts';
import { InputError } from '../../primitives/errors.ts';
import { agreesTo } from '../confirm.ts';
import { buildConfirmations, buildRequest, type DecommissionRequest } from '../decommission-request.ts';
import { commonOptions, flag } from '../options.ts';
import { printPlan } from '../output.ts';
import { Session } from '../session.ts';

/** Waits that end by themselves, and soon. */
const UNDER_WAY: Reason[] = [
  'waiting-for-drain',
  'waiting-for-capacity',
  'waiting-for-node',
  'waiting-for-lease',
  'changed-meanwhile',
];

/** Waits that end by themselves or at an operator's word, but not soon. */
const PUTTING_OFF: Reason[] = ['waiting-for-window', 'waiting-for-budget', 'pool-busy', 'cluster-busy', 'paused'];

export const decommissionOptions = commonOptions.extend({ yes: flag, cancel: flag, orphans: flag, timeout: duration });
type Options = z.output<typeof decommissionOptions>;

export async function decommission(options: Options, words: string[]): Promise<number> {
  if (options.orphans === words.length > 0) throw new InputError('Name a pool or a node, or give --orphans.');
  const session = await Session.open(options, { apply: true });
  const config = chooseCluster(session);
  const isUnattended = !allowsRetirement(config);
  session.config = {
    ...session.config,
    clusters: [{ ...config, retirement: { ...config.retirement, enabled: true } }],
  };

  const { requests, preview } = await previewRequests(session.requireOneCluster(), options, words);
  const plan = toPlan(preview, [config]);
  if (requests.length === 0) return printPlan(plan, options);
  if (config.mode === 'observe') {
    const refusal = hold('unfinished', 'observe mode changes nothing');
    return printPlan(toPlan([...preview, toEntry({ cluster: config.id }, refusal, 'failed')], [config]), options);
  }
  if (!options.yes && !options.cancel) {
    const stateNodes = options.orphans ? 'the machines of these pools' : (words.at(-1) ?? '');
    const deletes = preview.some(
      ({ action, detail }) => action === 'delete-pool' || detail?.includes(DELETED_WHEN_EMPTY),
    );
    const question = `This drains and terminates ${stateNodes} in ${config.id}${deletes ? ', and deletes the pool' : ''}.`;
    if (!(await agreesTo(plan, question, options))) return 1;
  }
  if (isUnattended)
    console.error('The functions will not finish this if it is interrupted, unless "retirement: true" is deployed.');

  for (const { file, subject, action } of requests) {
    await file(session.requireOneCluster().kube);
    session.run().report(toEntry(subject, action, 'done'));
  }
  const isOurs = (entry: Entry): boolean => requests.some(({ concerns }) => concerns(entry));
  await session.passWhile((entries) => isUnderWay(entries, isOurs), options.timeout);
  const entries = session.plan().entries.filter((entry) => entry.status !== 'held' || isOurs(entry));
  const unfinished = await findUnfinished(session.requireOneCluster(), requests, entries, options.cancel);
  printPlan(toPlan([...entries, ...unfinished], [config]), options);
  // What fails in another pool is shown, and is no reason to hold up whatever waits for this one.
  const isElsewhere = (entry: Entry): boolean =>
    !isOurs(entry) && (entry.pool ?? entry.node ?? entry.instanceId ?? entry.workload) !== undefined;
  return [...entries, ...unfinished].some((entry) => entry.status === 'failed' && !isElsewhere(entry)) ? 1 : 0;
}

/** A failure for each request that has not been met, so that nothing goes on to destroy a pool that is still in use. */
async function findUnfinished(
  cluster: Cluster,
  requests: DecommissionRequest[],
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

function chooseCluster(session: Session): ClusterConfig {
  const [failure] = session.plan().entries;
  if (failure) throw new Error(failure.detail);
  const { config } = session.requireOneCluster();
  if (config.retirement.enabled === false)
    throw new InputError(`The configuration switches retirement off in ${config.id}.`);
  return config;
}

/** What is to be recorded, and the pass that would follow: all its changes, and its holds where they are to the point. */
async function previewRequests(
  cluster: Cluster,
  options: Options,
  words: string[],
): Promise<{ requests: DecommissionRequest[]; preview: Entry[] }> {
  const { config } = cluster;
  const snapshot = await recordPools(cluster, Date.now());
  const requests = options.orphans
    ? buildConfirmations(snapshot, config)
    : [buildRequest(words, options.cancel, snapshot, config)];
  if (requests.length === 0) console.error('No orphan is waiting to be confirmed.');

  const supposed = requests.reduce((sum, { suppose }) => suppose(sum), snapshot);
  const plan = planPools(supposed, config, snapshot.takenAt);
  const status = toPreviewStatus(config);
  const pass = (plan ? listEntries(plan, status) : []).filter((entry) =>
    entry.status === status
      ? requests.length > 0
      : entry.status !== 'held' || requests.some(({ concerns }) => concerns(entry)),
  );
  return {
    requests,
    preview: [...requests.map(({ subject, action }) => toEntry(subject, action, status)), ...pass],
  };
}

function isUnderWay(entries: Entry[], isOurs: (entry: Entry) => boolean): boolean {
  const own = entries.filter(isOurs);
  const lacksRoom = own.some(({ reason }) => reason === 'no-room-elsewhere');
  const isMoving = ({ status, reason, action }: Entry): boolean =>
    (status === 'done' && action !== 'emptied') || UNDER_WAY.includes(reason);
  // The last instances are going down, and no node has anything to say.
  const isEnding =
    own.some(({ reason, status }) => reason === 'pool-emptying' && status === 'held') && own.length === 1;
  return (
    isEnding || (lacksRoom ? entries : [...own, ...entries.filter(({ pool, node }) => !pool && !node)]).some(isMoving)
  );
}
