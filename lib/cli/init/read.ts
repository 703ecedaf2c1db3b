import pMap from 'p-map';
import type { Aws } from '../../aws/account.ts';
import { describeHooks, findGroups } from '../../aws/groups.ts';
import { readClusterAccess } from '../../aws/inspect.ts';
import { toDiscoveryTag } from '../../cluster/group-tags.ts';
import { interruptions } from '../../config/interruptions.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import type { ClientCache } from '../../controllers/client-cache.ts';
import { startTimeLimit } from '../../controllers/time-limit.ts';
import { matchesHook } from '../../interruption/policy.ts';
import { AUTOSCALER_PROGRAM } from '../../kube/autoscalers.ts';
import type { Kube } from '../../kube/client.ts';
import { KubeError } from '../../kube/errors.ts';
import { readServerVersion } from '../../kube/inspect.ts';
import { findInstalled, listWorkloads, readConfigMap } from '../../kube/installed.ts';
import { listDistinct } from '../../primitives/collections.ts';
import { toMessage } from '../../primitives/errors.ts';
import { MINUTE, SECOND } from '../../primitives/time.ts';
import { shorten } from '../../text/printable.ts';
import type { FoundAutoscaler } from './autoscaler.ts';
import { listExpanders, listNamedBounds, readAutoscalerFlags } from './autoscaler-flags.ts';
import type { Found, Programs } from './entry.ts';
import { readsQueue } from './handler.ts';
import { HANDLER_PROGRAM, readHandlerFlags } from './handler-flags.ts';
import { PRIORITY_CONFIG_MAP } from './priorities.ts';

/** A private endpoint never answers a laptop, so the first call gets little time. */
const TIME_TO_REACH = 6 * SECOND;
/** A context's plugin may wait for someone at a browser. A server that hangs is still given up after two tries. */
const TIME_TO_LOG_IN = 5 * MINUTE;
const TIME_TO_READ = 15 * SECOND;
const MAX_GROUP_NAME = 255;

/** What a cluster's API tells. It does not throw: a failure is a note. */
export async function readPrograms(
  clients: ClientCache,
  config: ClusterConfig,
  hasContext: boolean,
): Promise<Programs> {
  const notes: string[] = [];
  try {
    await readServerVersion(clients.open(config, startTimeLimit(hasContext ? TIME_TO_LOG_IN : TIME_TO_REACH)).kube);
  } catch (error) {
    const note = `Its Kubernetes API could not be read (${explainFailure(error)}), so no settings of Cluster Autoscaler or Node Termination Handler are carried over. Run init again with access to it, perhaps through --context.`;
    return { autoscalers: [], handlers: [], notes: [note] };
  }
  const { kube } = clients.open(config, startTimeLimit(TIME_TO_READ));
  const list = (resource: 'deployments' | 'daemonsets', missed: string) =>
    listWorkloads(kube, resource).catch((error: unknown) => {
      notes.push(`Its ${resource} could not be listed (${explainFailure(error)}), so ${missed} may have been missed.`);
      return [];
    });
  const [deployments, daemonSets] = await Promise.all([
    list('deployments', 'Cluster Autoscaler and Node Termination Handler'),
    list('daemonsets', 'Node Termination Handler'),
  ]);
  const handlers = await findInstalled(kube, [...deployments, ...daemonSets], HANDLER_PROGRAM);
  for (const { name } of handlers.filter(({ isPartial }) => isPartial))
    notes.push(
      `${name} takes variables from a Secret, or from a ConfigMap that could not be read. Those are not carried over.`,
    );
  const [first, ...others] = (await findInstalled(kube, deployments, AUTOSCALER_PROGRAM))
    .map((installed) => ({ name: installed.name, flags: readAutoscalerFlags(installed) }))
    .filter(({ flags }) => (flags.get('cloud-provider')?.values.at(-1) ?? 'aws') === 'aws');
  return {
    autoscalers: first ? [{ ...first, priorities: await readPriorities(kube, first) }, ...others] : [],
    handlers: handlers.map((installed) => ({ name: installed.name, flags: readHandlerFlags(installed) })),
    notes: notes.sort(),
  };
}

async function readPriorities(kube: Kube, { name, flags }: FoundAutoscaler): Promise<FoundAutoscaler['priorities']> {
  if (listExpanders(flags)[0] !== 'priority') return undefined;
  const given = flags.get('namespace')?.values.at(-1) ?? 'kube-system';
  // A variable that could not be read is most likely its own namespace, from the downward API.
  const namespace = given.startsWith('$(') ? name.slice(0, name.indexOf('/')) : given;
  try {
    const text = (await readConfigMap(kube, namespace, PRIORITY_CONFIG_MAP))?.priorities;
    return text === undefined
      ? { problem: `${namespace}/${PRIORITY_CONFIG_MAP} is not there, or has no priorities` }
      : { text };
  } catch (error) {
    return { problem: `it could not be read (${explainFailure(error)})` };
  }
}

/** Adds what AWS tells. It does not throw either. */
export async function readGroups(aws: Aws, name: string, programs: Programs): Promise<Found> {
  const notes = [...programs.notes];
  const noteFailure = (what: string) => (error: unknown) =>
    void notes.push(`Its ${what} could not be read (${explainFailure(error)}).`);
  const { autoscalers, handlers } = programs;
  const named = listNamedBounds(autoscalers.flatMap(({ flags }) => flags.get('nodes')?.values ?? []))
    .map((each) => each.name)
    .filter((group) => group && group.length <= MAX_GROUP_NAME);
  const tagKeys = autoscalers.length > 0 ? [toDiscoveryTag(name)] : [];
  const access = await readClusterAccess(aws, name).catch(noteFailure('endpoint and authentication mode'));
  const groups = (await findGroups(aws, name, listDistinct(named), tagKeys).catch(noteFailure('groups'))) ?? [];

  const hooked = handlers.some(readsQueue) ? groups.filter(({ nodeGroup }) => nodeGroup === undefined) : [];
  const all = await pMap(hooked, (group) => describeHooks(aws, group.name), { concurrency: 2 }).catch(
    noteFailure('lifecycle hooks'),
  );
  const hooks = listDistinct(all?.flat().map((hook) => hook.name) ?? []).filter(
    (hook) => !matchesHook(hook, interruptions.parse({})),
  );
  return { ...programs, name, access, groups, hooks, notes };
}

/** The usual hints are about the functions' role, which does not exist yet. */
function explainFailure(error: unknown): string {
  if (error instanceof KubeError && error.status === 401) return 'it does not know your identity';
  return shorten(error instanceof KubeError ? `${error.status}: ${error.explanation}` : toMessage(error), 300);
}
