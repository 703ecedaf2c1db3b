import type * as z from 'zod';
import type { PoolState, StateChange } from '../../cluster/formats/pool-state.ts';
import { encodePoolState, readPoolState } from '../../cluster/formats/pool-state.ts';
import type { Group } from '../../cluster/group.ts';
import { listCountedMembers } from '../../cluster/group.ts';
import type { Instance } from '../../cluster/instance.ts';
import type { RetirablePool } from '../../cluster/node-pool.ts';
import { toPoolSubject } from '../../cluster/node-pool.ts';
import { formatPoolId } from '../../cluster/pool-resource.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import { recordPools } from '../../controllers/observe/whole-cluster.ts';
import { saveState } from '../../controllers/record/state.ts';
import { readState, type StateData, toStateKey } from '../../kube/state.ts';
import { listDistinct, sumBy } from '../../primitives/collections.ts';
import { InputError } from '../../primitives/errors.ts';
import { findLatest } from '../../primitives/time.ts';
import { findRules } from '../../providers/kinds.ts';
import { formatCount } from '../format.ts';
import { isAbout, listRetirable, type OperatorRequest, type requestOptions, runRequests } from '../request.ts';

type RolledPool = RetirablePool & { group: Group };

export function roll(options: z.output<typeof requestOptions>, [name = '']: string[]): Promise<number> {
  let count = 0;
  return runRequests(options, {
    async prepare(cluster) {
      const { config, kube } = cluster;
      const [snapshot, data] = await Promise.all([recordPools(cluster, Date.now()), readState(kube)]);
      const found = findPools(name, snapshot, config).map((pool) => ({
        pool,
        state: readGroupState(pool, data, config),
      }));
      const chosen = found.filter(({ pool, state }) => (options.cancel ? state.rollRequest : pool.nodes.length > 0));
      if (chosen.length === 0)
        throw new InputError(
          options.cancel ? `Nobody has asked for ${name} to be rolled.` : `${name} has no node to replace.`,
        );
      count = sumBy(chosen, ({ pool }) => pool.nodes.length);

      const changed = chosen.map((each) => ({
        ...each,
        change: planRequest(each.pool, each.state, options.cancel, snapshot, config),
      }));
      const supposed = changed.map(({ pool, state, change }) => [
        toStateKey(pool.group.name),
        encodePoolState({ ...state, ...change }),
      ]);
      return {
        requests: changed.map(({ pool, change }) =>
          buildRequest(pool, change, options.cancel, snapshot.takenAt, config),
        ),
        // A pool that nothing else scales is read in full only once it has a request.
        supposed: await recordPools(cluster, Date.now(), Object.fromEntries(supposed)),
      };
    },
    describe: (cluster) => `This replaces the ${formatCount(count, 'node')} of ${name} in ${cluster}.`,
  });
}

/** Every group of the pool that has the name, or else the one group that has it. */
function findPools(name: string, snapshot: ClusterSnapshot, config: ClusterConfig): RolledPool[] {
  const all = listRetirable(snapshot, config);
  const named = all.filter((pool) => pool.name === name);
  const meant = named.length > 0 ? named : all.filter(({ id, group }) => id.name === name || group?.name === name);
  const staying = meant.filter(({ config: listed, lifecycle }) => !listed?.decommission && !lifecycle.state.request);
  const pools = staying.filter((pool): pool is RolledPool => pool.group !== undefined);
  if (pools.length > 0) return pools;

  const [first] = meant;
  const known = listDistinct(all.map((pool) => pool.name)).join(', ') || 'none';
  if (!first && config.pools.some((pool) => pool.name === name))
    throw new InputError(`${name} cannot be rolled: no group of ${config.id} is that pool's.`);
  if (!first) throw new InputError(`${config.id} has no pool "${name}". Its pools are: ${known}.`);
  const { sizedBy } = findRules(first.id);
  if (sizedBy) throw new InputError(`${name} cannot be rolled: ${sizedBy} replaces its nodes itself, when they drift.`);
  if (staying.length === 0) throw new InputError(`${name} is being decommissioned.`);
  throw new InputError(`${name} cannot be rolled: ${first.lifecycle.blocker?.detail ?? 'it has no group'}.`);
}

function readGroupState({ name, group }: RolledPool, data: StateData, { owner }: ClusterConfig): PoolState {
  const state = readPoolState(data[toStateKey(group.name)], group.name);
  if (state instanceof InputError) throw state;
  if ((state.owner ?? owner) !== owner) throw new InputError(`The deployment ${state.owner} looks after ${name}.`);
  return state;
}

function planRequest(
  { group }: RolledPool,
  { rollRequest }: PoolState,
  cancels: boolean,
  snapshot: ClusterSnapshot,
  { owner }: ClusterConfig,
): StateChange {
  if (cancels) return { rollRequest: rollRequest && { ...rollRequest, isCancelled: true } };
  const launchedBy = findLatest(listInstances(group.name, snapshot).map(({ launchedAt }) => launchedAt)) ?? 0;
  // Asking again goes on with the nodes that are left, and tries a roll again that has failed.
  const isOpen = rollRequest && !rollRequest.isCancelled;
  return { owner, rollRequest: isOpen ? rollRequest : { at: snapshot.takenAt, launchedBy }, rollFailure: undefined };
}

function buildRequest(
  pool: RolledPool,
  change: StateChange,
  cancels: boolean,
  now: number,
  { id }: ClusterConfig,
): OperatorRequest {
  const { name } = pool.group;
  const { launchedBy = 0 } = change.rollRequest ?? {};
  return {
    subject: { cluster: id, ...toPoolSubject(pool) },
    action: {
      ...(cancels ? { type: 'cancel', reason: 'node-needed' } : { type: 'request', reason: 'roll' }),
      target: formatPoolId(pool.id),
    },
    concerns: isAbout(pool),
    findRemains: (snapshot) => {
      const { length } = listInstances(name, snapshot).filter(({ launchedAt }) => launchedAt <= launchedBy);
      return length > 0 ? `${formatCount(length, 'node')} still to replace` : undefined;
    },
    file: (kube) => saveState(kube, [[name, change]], now),
  };
}

function listInstances(name: string, { groups, instances }: ClusterSnapshot): Instance[] {
  const members = groups.filter((group) => group.name === name).flatMap(listCountedMembers);
  return instances.filter(({ id }) => members.some((member) => member.id === id));
}
