import { expect } from 'vitest';
import type { Referee } from '../faults/referee.ts';
import { rebalanceRecommendation, spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import type { Deployment } from '../sandbox/lambda/deployment.ts';
import type { Machine } from '../sandbox/machines.ts';
import { discoveryTags, pool, rolledPool } from '../sandbox/pools.ts';

/** What the first release begins, and is held in the middle of. */
export interface Work {
  /** Its pool's entry in the configuration. */
  config: object;
  /** The machines that have a pod whose budget allows no eviction, until the test lifts it. */
  guarded: Machine[];
  /** The machines that Poolkeeper is to end. */
  ending: Machine[];
  begin?(functions: Deployment, referee: Referee): Promise<unknown>;
  isMidway(): Promise<unknown>;
  /** What others do, once the budgets are lifted. It is called before each pass. */
  carryOn?(referee: Referee): Promise<unknown>;
  look(): Promise<unknown>;
  /** What `look` is to give at the end. */
  end: unknown;
}

const isDraining = async (cluster: Cluster, machine: Machine) => (await cluster.record(machine))?.phase === 'draining';

async function isAnyDraining(cluster: Cluster, machines: Machine[]) {
  return (await Promise.all(machines.map((machine) => isDraining(cluster, machine)))).includes(true);
}

/** A group's size, and whether that many other machines are in it. */
async function lookAtGroup({ desired, members, machines }: Awaited<ReturnType<typeof pool>>) {
  const ids = await members();
  return { desired: await desired(), members: ids.length, old: machines.filter(({ id }) => ids.includes(id)).length };
}

export async function spotDrain(cluster: Cluster): Promise<Work> {
  const spot = await pool(cluster, 'spot', 1);
  const [machine] = spot.machines;
  return {
    config: spot.config,
    guarded: [machine],
    ending: [],
    async begin(functions, referee) {
      referee.seeWarning(machine.id);
      await functions.publish(spotWarning(machine.id));
    },
    isMidway: async () => (await isDraining(cluster, machine)) && !(await spot.members()).includes(machine.id),
    // EC2 takes the instance.
    async carryOn(referee) {
      if ((await cluster.record(machine))?.phase !== 'drained') return;
      referee.ended.add(machine.id);
      await cluster.machines.terminate(machine);
    },
    look: async () => [cluster.machines.stateOf(machine), await lookAtGroup(spot)],
    end: ['terminated', { desired: 1, members: 1, old: 0 }],
  };
}

export async function replacement(cluster: Cluster): Promise<Work> {
  const risky = await pool(cluster, 'risky', 1);
  const [machine] = risky.machines;
  return {
    config: risky.config,
    guarded: [machine],
    ending: [machine],
    begin: (functions) => functions.publish(rebalanceRecommendation(machine.id)),
    isMidway: async () => (await isDraining(cluster, machine)) && !(await risky.members()).includes(machine.id),
    look: () => lookAtGroup(risky),
    end: { desired: 1, members: 1, old: 0 },
  };
}

export async function terminateHook(cluster: Cluster): Promise<Work> {
  const hooked = await pool(cluster, 'hooked', 2);
  const [machine] = hooked.machines;
  return {
    config: hooked.config,
    guarded: [machine],
    ending: [machine],
    async begin(functions, referee) {
      referee.seeHook(machine.id);
      await functions.publish(await cluster.machines.hold(machine, 'terminate'));
    },
    isMidway: () => isDraining(cluster, machine),
    look: () => lookAtGroup(hooked),
    end: { desired: 1, members: 1, old: 1 },
  };
}

/** One of its nodes is being drained, and the other is yet to get its replacement. */
export async function roll(cluster: Cluster): Promise<Work> {
  const rolled = await rolledPool(cluster, 'rolled', 2);
  await rolled.newVersion();
  return {
    config: { ...rolled.config, roll: true },
    guarded: rolled.machines,
    ending: rolled.machines,
    isMidway: async () => (await isAnyDraining(cluster, rolled.machines)) && (await rolled.desired()) === 3,
    look: async () => [await rolled.desired(), await rolled.versions(), (await cluster.poolState(rolled.group))?.roll],
    end: [2, [2, 2], undefined],
  };
}

async function frozenPool(cluster: Cluster, name: string, size: number) {
  const frozen = await pool(cluster, name, size, { tags: discoveryTags(cluster), input: { MinSize: size } });
  const isMidway = async () => (await isAnyDraining(cluster, frozen.machines)) && (await frozen.described()).min === 0;
  return { ...frozen, isMidway };
}

/** One of its nodes is being drained, and the other waits for its turn. */
export async function decommission(cluster: Cluster): Promise<Work> {
  const legacy = await frozenPool(cluster, 'legacy', 2);
  return {
    config: { ...legacy.config, decommission: true, delete: true, budget: 1 },
    guarded: legacy.machines,
    ending: legacy.machines,
    isMidway: legacy.isMidway,
    look: legacy.described,
    end: undefined,
  };
}

/** The old CLI asks for it and today's cancels it, so the limits come back from the tag that the old release wrote. */
export async function cancelledDecommission(cluster: Cluster, oldCli: object): Promise<Work> {
  const kept = await frozenPool(cluster, 'kept', 1);
  const [machine] = kept.machines;
  // Its budget is never lifted.
  await cluster.workloads.guardedPod('kept', machine.node);
  const before = await kept.described();
  let isCancelled = false;
  return {
    config: kept.config,
    guarded: [],
    ending: [],
    begin: () => cluster.cli(['decommission', 'kept', '--yes', '--timeout', '1s'], oldCli),
    isMidway: kept.isMidway,
    async carryOn() {
      if (isCancelled) return;
      isCancelled = true;
      const { code, stdout, stderr } = await cluster.cli(['decommission', 'kept', '--cancel', '--yes']);
      expect(code, stdout + stderr).toBe(0);
    },
    look: async () => [await kept.described(), await kept.members(), (await cluster.workloads.running('kept')).length],
    end: [before, [machine.id], 1],
  };
}

export const EVERY_WORK = [roll, decommission, cancelledDecommission, replacement, terminateHook, spotDrain];

export const RETIREMENT_BUDGET = 6;

/** A cluster's settings under which all of them run at once. */
export const withEveryJob = (pools: object[]) => ({
  interruptions: { policies: { rebalance: 'replace' }, budget: 3 },
  // A scale-down would mark the nodes that are left.
  scaling: { scaleDown: false, interval: '30s' },
  retirement: { budget: RETIREMENT_BUDGET },
  pools,
});
