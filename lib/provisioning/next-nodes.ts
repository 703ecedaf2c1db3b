// The nodes that a pool has been asked for or could be, in the order in which they would come.

import type { Group, Member } from '../cluster/group.ts';
import type { Offering, ScalablePool } from '../cluster/node-pool.ts';
import type { Template } from '../cluster/node-template.ts';
import type { LaunchZone, PoolScaling } from '../cluster/pool-scaling.ts';
import { MEBIBYTE } from '../cluster/quantity.ts';
import { pickSmallest } from '../cluster/resources.ts';
import type { Daemon } from '../cluster/scaling-data.ts';
import { compareBy } from '../primitives/collections.ts';
import type { SimulatedNode } from '../scheduling/filters.ts';
import { findMismatch } from '../scheduling/filters.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';

export function describeNextNodes(offerings: Offering[], members: Member[]): Pick<PoolScaling, 'zones' | 'room'> {
  const own = offerings.filter(({ isOwn }) => isOwn).sort(compareBy(({ zone }) => zone));
  return {
    zones: own.map(({ zone: name }) => ({ name, size: members.filter(({ zone = '' }) => zone === name).length })),
    room: pickSmallest(own.map(({ room }) => room)),
  };
}

/** What the next node adds to its group's size. Like the template, it goes by the least that the group may launch. */
export function predictWeight({ weighting, members }: Group, { capacity: { cpu = 0, memory = 0 } }: Template): number {
  if (weighting === undefined) return 1;
  if (typeof weighting === 'object') return Math.min(...Object.values(weighting));
  // A node reports a little less memory than its instance counts for, which at worst leaves a node for the next pass.
  const estimate = Math.max(1, Math.floor(weighting === 'vcpu' ? cpu / 1000 : memory / MEBIBYTE));
  const lightest = Math.min(...members.map(({ weight }) => weight));
  return lightest < 1.1 * estimate ? Math.max(lightest, estimate) : estimate;
}

export function instantiate(template: Template, zone: string, name: string): SimulatedNode {
  const { labels, zoneLabels, taints, allocatable, attachLimits } = template;
  const place = Object.fromEntries(zone ? zoneLabels.map((key) => [key, zone]) : []);
  return {
    name,
    labels: { ...place, ...labels },
    hostname: name,
    taints,
    unschedulable: false,
    allocatable,
    attachLimits,
  };
}

export function listDaemonsOn(node: SimulatedNode, daemons: Daemon[]): Daemon[] {
  return daemons.filter(({ requirements }) => !findMismatch(requirements, node));
}

/** Auto Scaling would move a node that left such a group uneven, at the cost of a drain. */
export function picksZones({ group, scaling }: ScalablePool): boolean {
  return scaling.launchesDirectly && !group.rebalancesZones;
}

/** What the pool launches when it is asked for an offering, or for any node of its own, after some that are planned. */
export function predictOffering(
  pool: ScalablePool,
  wanted: Offering | undefined,
  planned: number,
  countInZone: (zone: string) => number,
): Offering | undefined {
  const { zones, launches, launchesDirectly } = pool.scaling;
  if (wanted && (zones.length === 1 || picksZones(pool))) return wanted;
  const { isOwn = true, instanceType } = wanted ?? {};
  if (isOwn && !launchesDirectly) return predictUnlaunched(pool, launches.expected + planned);
  const [emptiest] = pool.offerings
    .filter((each) => each.isAvailable && each.isOwn === isOwn && (isOwn || each.instanceType === instanceType))
    .sort(
      compareBy(
        ({ zone }) => countInZone(zone),
        (each) => each !== wanted,
        ({ zone }) => zone,
      ),
    );
  return emptiest;
}

/** The instance that the group would launch by itself as its `index`th from now. */
export function predictUnlaunched(pool: ScalablePool, index: number): Offering | undefined {
  const { zone } = predictLaunch(pool.scaling.zones, index);
  return pool.offerings.find((offering) => offering.isOwn && offering.zone === zone?.name);
}

export function addNewNode(simulator: SchedulingSimulator, { sample, daemons }: Offering, name: string): NodeInfo {
  return simulator.add({ ...sample, name, hostname: name }, daemons, { open: true });
}

/** How many launches must follow the first `count` before it is sure which zones those have reached. */
export function countUntilEven({ scaling: { zones } }: ScalablePool, count: number): number {
  const { level } = predictLaunch(zones, count - 1);
  let more = 0;
  while (predictLaunch(zones, count + more).level === level) more += 1;
  return more;
}

/**
 * The zone of a launch to come, and how many instances that has by then. Auto Scaling launches where the group has fewest.
 * https://docs.aws.amazon.com/autoscaling/ec2/userguide/ec2-auto-scaling-availability-zone-balanced.html
 */
function predictLaunch(zones: LaunchZone[], index: number): { zone: LaunchZone | undefined; level: number } {
  let ahead = index;
  for (let level = Math.min(...zones.map(({ size }) => size)); ; level += 1) {
    const emptiest = zones.filter(({ size }) => size <= level);
    const { length } = emptiest;
    if (ahead < length || length === zones.length)
      return { zone: emptiest[ahead % length], level: level + Math.floor(ahead / length) };
    ahead -= length;
  }
}
