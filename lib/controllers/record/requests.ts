import type { Request } from '../../cluster/formats/decommission-event.ts';
import { readPoolState } from '../../cluster/formats/pool-state.ts';
import { findPoolResource } from '../../decommission/lookup.ts';
import { listNodes } from '../../kube/nodes.ts';
import { readState } from '../../kube/state.ts';
import type { Decision } from '../../planner/actions.ts';
import { hold } from '../../planner/blocker.ts';
import { toEntry } from '../../planner/plan.ts';
import { InputError } from '../../primitives/errors.ts';
import { observeGroups } from '../../providers/groups/find.ts';
import { toStateName } from '../../providers/kinds.ts';
import { listPools } from '../../providers/registry.ts';
import { queuePass } from '../chain.ts';
import type { Cluster } from '../client-cache.ts';
import { findRefusal, toRequestAction } from '../requests.ts';
import { type Run, toJobCluster, writesTo } from '../run.ts';
import { saveState } from './state.ts';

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
