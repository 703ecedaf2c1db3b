import type { Request } from '../cluster/formats/decommission-event.ts';
import { allowsRetirement } from '../config/settings.ts';
import type { Action } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import { toEntry, toPreviewStatus } from '../planner/plan.ts';
import { HOUR } from '../primitives/time.ts';
import type { Cluster } from './client-cache.ts';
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

export function toRequestAction({ pool, account }: Request): Action {
  return { type: 'request', reason: 'decommission', target: pool, detail: `asked for by the account ${account}` };
}

export function findRefusal(
  { registry, now }: Run,
  cluster: Cluster | undefined,
  request: Request,
): string | undefined {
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
