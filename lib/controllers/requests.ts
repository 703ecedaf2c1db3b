import type { Request } from '../cluster/formats/decommission-event.ts';
import { readPoolState } from '../cluster/formats/pool-state.ts';
import { allowsRetirement } from '../config/settings.ts';
import { findPoolResource } from '../decommission/lookup.ts';
import { listNodes } from '../kube/nodes.ts';
import { readState } from '../kube/state.ts';
import type { Action, Decision } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import { toEntry, toPreviewStatus } from '../planner/plan.ts';
import { InputError } from '../primitives/errors.ts';
import { HOUR } from '../primitives/time.ts';
import { observeGroups } from '../providers/groups/find.ts';
import { toStateName } from '../providers/kinds.ts';
import { listPools } from '../providers/registry.ts';
import { queuePass } from './chain.ts';
import type { Cluster } from './client-cache.ts';
import { saveState } from './record/state.ts';
import { type Failures, noteFailure, type Run, toJobCluster, writesTo } from './run.ts';

/** A request that is replayed from an archive or a dead-letter queue is seldom still meant. */
const FRESH_FOR = HOUR;

/** Hands the events' requests that may be granted to the work queue. */
export async function admitRequests(run: Run, requests: Request[]): Promise<Failures<Request>> {
  const failures: Failures<Request> = new Map();
  for (const request of requests) {
    const subject = { cluster: request.cluster, pool: request.pool, eventId: request.eventId };
    try {
      const found = await run.registry.findByName(request.cluster);
      const cluster = found && toJobCluster(found, 'retirement');
      const refusal = findRefusal(run, cluster, request);
      if (refusal || !cluster) run.report(toEntry(subject, hold('request-refused', refusal), 'held'));
      else if (writesTo(run, cluster)) {
        const work = { version: 1, type: 'request', cluster: cluster.config.id, request } as const;
        await run.schedule({ work, due: run.now(), kind: 'next' });
      } else run.report(toEntry(subject, toRequestAction(request), toPreviewStatus(cluster.config)));
    } catch (error) {
      noteFailure(run, failures, request, subject, error);
    }
  }
  return failures;
}

/** Stores a request, tied to the pool as it exists now, and has a pass take it up. */
export async function takeRequest(run: Run, cluster: Cluster, request: Request): Promise<void> {
  const { config, kube } = cluster;
  const report = (action: Decision): void =>
    run.report(toEntry({ cluster: config.id, pool: request.pool, eventId: request.eventId }, action, 'done'));
  const refusal = writesTo(run, toJobCluster(cluster, 'retirement'))
    ? findRefusal(run, cluster, request)
    : 'the cluster is in observe mode';
  if (refusal) return report(hold('request-refused', refusal));

  const [groups, nodes, data] = await Promise.all([observeGroups(cluster), listNodes(kube), readState(kube)]);
  const { listing } = await listPools(cluster, { groups, nodes, state: data, reach: 'concerned' });
  const resource = findPoolResource(listing, request.pool, config);
  if (!resource || resource instanceof InputError)
    return report(resource ? hold('request-refused', resource.message) : hold('pool-gone'));
  const state = readPoolState(resource.state, resource.name);
  if (state instanceof InputError) throw state;
  if (request.time <= (state.cancelledAt ?? 0)) return report(hold('request-refused', 'it has been cancelled since'));
  if (request.time <= (state.request?.at ?? 0)) return report(hold('already-recorded'));

  const { kind, name, identity } = resource;
  await saveState(
    kube,
    [[toStateName(resource), { request: { kind, name, identity, owner: config.owner, at: request.time } }]],
    run.now(),
  );
  report(toRequestAction(request));
  await queuePass(run, cluster, 0, 'next');
}

function toRequestAction({ pool, account }: Request): Action {
  return { type: 'request', reason: 'decommission', target: pool, detail: `asked for by the account ${account}` };
}

function findRefusal({ registry, now }: Run, cluster: Cluster | undefined, request: Request): string | undefined {
  const accounts = registry.config.decommissionEvents?.accounts ?? [];
  if (accounts.length === 0) return 'the configuration has no decommissionEvents';
  if (!accounts.includes(request.account ?? '')) return `the account ${request.account} is not allowed`;
  if (!cluster) return 'no one cluster of the configuration has that name';
  if (!cluster.config.pools.some(({ name }) => name === request.pool)) return 'the pool is not listed';
  if (!allowsRetirement(cluster.config)) return 'retirement is switched off';
  // One from the future could never be cancelled.
  const age = now() - request.time;
  return age > FRESH_FOR || age < -FRESH_FOR / 60 ? 'its time is not within the last hour' : undefined;
}
