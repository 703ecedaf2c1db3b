import { formatTime } from '../../lib/primitives/time.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { QuickDice } from '../sandbox/dice.ts';
import { CLUSTER_LABEL } from '../sandbox/kube/workloads.ts';
import type { Machine } from '../sandbox/machines.ts';
import { requesting } from '../sandbox/pools.ts';
import type { Referee } from './referee.ts';

/** Things are set off in the first ticks. */
export const EVENTFUL_TICKS = 10;

export interface Pool {
  config: object;
  members(): Promise<string[]>;
}

/** One kind of work that a trial gives Poolkeeper. */
export interface Work {
  /** Each is done at a tick that the seed picks. */
  happenings?: (() => unknown)[];
  onTick?(count: number): unknown;
  /** The faults go on for as long as this is so, so that the last calls meet them too. */
  isBusy?(): unknown;
  /** Called once the faults are over. `tickUntil` says whether the check has come true. */
  onCalm?(tickUntil: (check: () => Promise<boolean>) => Promise<boolean>): unknown;
  /** How the state differs from the one that the work is to end in. */
  listUnrest?(): Promise<string[]>;
}

/** For `listUnrest`: each entry has what is found, and what is expected. */
export function listUnmet(pairs: Record<string, [unknown, unknown]>) {
  return Object.entries(pairs).flatMap(([what, [found, expected]]) =>
    found === expected ? [] : `${what} is ${found}, not ${expected}`,
  );
}

/** What the kinds of work in one trial share. */
export class Stage {
  /** For what happens. It is apart from the faults' dice, so that a seed has the same plot in the sandbox and in the simulation. */
  readonly plot: QuickDice;
  readonly pools = new Map<string, Pool>();
  /** The machines that EC2 has warned of, and has yet to take. */
  readonly doomed = new Set<Machine>();
  #settings = {};

  constructor(
    readonly cluster: Cluster,
    readonly seed: number,
    readonly referee: Referee,
    readonly now: () => number,
    readonly note: (what: string) => void,
    private readonly sendEvent: (body: string) => void,
  ) {
    this.plot = new QuickDice(`plot ${seed}`);
  }

  /** Only the pools that say so sleep. */
  addPool<Own extends Pool>(pool: Own, settings = {}) {
    this.pools.set(pool.config.name, { ...pool, config: { sleep: false, ...pool.config, ...settings } });
    return pool;
  }

  configure(settings = {}) {
    this.#settings = { ...this.#settings, ...settings };
    this.cluster.configure({ ...this.#settings, pools: [...this.pools.values()].map(({ config }) => config) });
  }

  /** The options of a pool, and of the pods, that are for each other alone. */
  dedicate(name: string, cpu: string) {
    const taint = { key: name, value: 'true', effect: 'NoSchedule' };
    const nodeSelector = { [CLUSTER_LABEL]: this.cluster.name, [name]: 'true' };
    return {
      node: { labels: { [name]: 'true' }, taints: [taint] },
      pods: requesting({ cpu }, { nodeSelector, tolerations: [taint] }),
    };
  }

  async listMembers(pools = [...this.pools.values()]) {
    return (await Promise.all(pools.map((each) => each.members()))).flat();
  }

  /** The members that AWS is not taking already. */
  async listVictims(pools?: Pool[]) {
    const members = await this.listMembers(pools);
    return this.cluster.machines.all().filter(({ id }) => members.includes(id) && !this.referee.deadlines.has(id));
  }

  publish(event: object) {
    this.sendEvent(JSON.stringify({ ...event, time: formatTime(this.now()) }));
  }

  warn(machine: Machine) {
    this.note(`spot warning: ${machine.node}`);
    this.doomed.add(machine);
    this.referee.seeWarning(machine.id);
    this.publish(spotWarning(machine.id));
  }

  /** Does as EC2 when a notice is over. */
  async reclaim() {
    const { machines, aws } = this.cluster;
    for (const machine of this.doomed) {
      if (this.now() < this.referee.deadlines.get(machine.id)) continue;
      this.doomed.delete(machine);
      await this.referee.seeReclaim(machine);
      await aws.lifecycle.end(machine.id);
      if (machines.stateOf(machine) !== 'terminated') await machines.terminate(machine);
    }
  }
}
