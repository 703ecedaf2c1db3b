import { countedMembers } from '../cluster/group.ts';
import { less, type Resources, smallest, total } from '../cluster/resources.ts';
import type { Daemon } from '../cluster/scaling-data.ts';
import { HOSTNAME_LABEL } from '../cluster/selector.ts';
import type { Rolling } from '../disruption/roll.ts';
import { by, remember } from '../primitives/collections.ts';
import { Counts } from '../scheduling/domains.ts';
import { mismatch, type PodInfo, type SimulatedNode } from '../scheduling/filters.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import type { Course } from '../signals/pools.ts';
import type { Launches } from './backoff.ts';
import type { Pool } from './pool-scaling.ts';
import { floorOf } from './spare-nodes.ts';

/** The nodes that a pool has been asked for or could be, in the order in which they would come. */
export class Supply {
  /** A node for each zone. */
  readonly samples: SimulatedNode[];
  /** What a new node has left once its DaemonSets run. */
  readonly room: Resources;
  /** The size from which the pool grows. It has more members than it desires while some are protected from scale-in. */
  readonly size: number;
  /** Set once every pool's next node is known, which a signal may depend on. */
  course: Course | undefined;
  readonly #ownFloor: number;
  readonly #population = new Counts<string>();
  /** Each launch to come: its zone, and how many instances that had before. */
  readonly #launches: { zone: string; level: number }[] = [];
  readonly #daemons = new Map<string, Daemon[]>();

  constructor(
    readonly pool: Pool,
    readonly launches: Launches,
    private readonly daemons: Daemon[],
    readonly rolling?: Rolling,
  ) {
    const members = countedMembers(pool.group);
    this.size = Math.max(pool.group.desired, members.length);
    for (const { zone = '' } of members) this.#population.change(zone, 1);
    this.samples = this.zones.map((zone) => this.siteIn(zone, pool.name));
    const taken = this.zones.map((zone) =>
      total(this.daemonsIn(zone).map(({ requirements }) => requirements.requests)),
    );
    this.room = smallest(taken.map((requests) => less(pool.template.allocatable, requests)));
    this.#ownFloor = Math.max(floorOf(pool, this.room), rolling?.size ?? 0);
  }

  get floor(): number {
    return Math.max(this.#ownFloor, this.course?.floor ?? 0);
  }

  /** A roll keeps it larger than it needs to be. */
  get isSurging(): boolean {
    return this.rolling?.cohort?.isMarked === true;
  }

  get zones(): string[] {
    const { zones } = this.pool.group;
    return zones.length > 0 ? zones : [''];
  }

  siteIn(zone: string, name: string): SimulatedNode {
    const { labels, zoneLabels, taints, allocatable, attachLimits } = this.pool.template;
    const place = Object.fromEntries(zone ? zoneLabels.map((key) => [key, zone]) : []);
    return {
      name,
      labels: { ...place, ...labels, [HOSTNAME_LABEL]: name },
      taints,
      unschedulable: false,
      allocatable,
      attachLimits,
    };
  }

  daemonsIn(zone: string): Daemon[] {
    return remember(this.#daemons, zone, () => {
      const site = this.siteIn(zone, this.pool.name);
      return this.daemons.filter(({ requirements }) => !mismatch(requirements, site));
    });
  }

  addIn(simulator: SchedulingSimulator, zone: string, name: string, pods: PodInfo[] = []): NodeInfo {
    return simulator.add(this.siteIn(zone, name), [...this.daemonsIn(zone), ...pods], { open: true });
  }

  /** Adds the instance that the group would launch as its `index`th from now. */
  addNext(simulator: SchedulingSimulator, index: number): NodeInfo {
    return this.addIn(simulator, this.#launch(index).zone, `${this.pool.name} #${index}`);
  }

  /** How many launches must follow the first `count` before it is sure which zones those have reached. */
  untilEven(count: number): number {
    const { level } = this.#launch(count - 1);
    let more = 0;
    while (this.#launch(count + more).level === level) more += 1;
    return more;
  }

  /** Auto Scaling cannot be told a zone. It launches in one of those where the group has fewest. */
  #launch(index: number): { zone: string; level: number } {
    while (this.#launches.length <= index) {
      const [zone = ''] = this.zones.toSorted(by((each) => this.#population.of(each), String));
      this.#launches.push({ zone, level: this.#population.change(zone, 1) - 1 });
    }
    return this.#launches[index] ?? { zone: '', level: 0 };
  }
}
