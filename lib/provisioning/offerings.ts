import type { Shortage } from '../cluster/formats/launches.ts';
import type { Group } from '../cluster/group.ts';
import type { InstanceType, Launch } from '../cluster/launch.ts';
import { ANY_TYPE } from '../cluster/launch.ts';
import type { Offering } from '../cluster/node-pool.ts';
import type { Template } from '../cluster/node-template.ts';
import { sumPodRequests } from '../cluster/pod-requirements.ts';
import { type FindPrice, roundPrice, toCapacityType } from '../cluster/prices.ts';
import { type Resources, subtractResources } from '../cluster/resources.ts';
import type { Daemon, ScalingData } from '../cluster/scaling-data.ts';
import type { Blocker } from '../planner/blocker.ts';
import { groupBy } from '../primitives/collections.ts';
import { instantiate, listDaemonsOn } from './next-nodes.ts';
import { isShort } from './unavailable-offerings.ts';

interface OfferingSources {
  name: string;
  group: Group;
  launch: Launch;
  template: Template;
  flexible: Map<InstanceType, Template>;
  daemons: Daemon[];
  usualAttachLimits: Resources;
  findPrice: FindPrice;
  shortages: Shortage[];
  /** Why the pool launches nothing, and why none of its flexible types. */
  blocker: Blocker | undefined;
  fleetBlocker: Blocker | undefined;
}

/** In each zone, what the group launches by itself and then each of its flexible types. */
export function listOfferings(sources: OfferingSources): Offering[] {
  const { group, launch, template, flexible, shortages, blocker, fleetBlocker } = sources;
  const offerings = (group.zones.length > 0 ? group.zones : ['']).flatMap((zone) => [
    { ...describeOffering(sources, launch.types, template, zone), isOwn: true },
    ...[...flexible]
      .filter(([{ zones }]) => zones?.includes(zone) ?? true)
      .map(([type, own]) => ({ ...describeOffering(sources, [type], own, zone), isOwn: false })),
  ]);
  return offerings.map((offering) => ({
    ...offering,
    isAvailable: !blocker && (offering.isOwn || !fleetBlocker) && !isShort(offering, shortages),
  }));
}

/** The median for each driver. It stands in where no node has shown a pool's own, since none at all is the worst guess. */
export function findUsualAttachLimits(nodes: ScalingData['attachLimits']): Resources {
  const byDriver = groupBy(
    nodes.flatMap(({ limits }) => Object.entries(limits)),
    ([driver]) => driver,
  );
  return Object.fromEntries(
    [...byDriver.values()].flatMap((all) => all.sort(([, a], [, b]) => a - b).splice(all.length >> 1, 1)),
  );
}

function describeOffering(
  { name, launch: { capacityType, os }, findPrice, ...sources }: OfferingSources,
  types: InstanceType[],
  template: Template,
  zone: string,
): Omit<Offering, 'isOwn' | 'isAvailable'> {
  const attachLimits = { ...sources.usualAttachLimits, ...template.attachLimits };
  const sample = instantiate({ ...template, attachLimits }, zone, name);
  const daemons = listDaemonsOn(sample, sources.daemons);
  const prices = types.flatMap(
    (type) => findPrice({ instanceType: type.name, os, zone, capacityType: toCapacityType(capacityType) }) ?? [],
  );
  const [only, another] = types;
  return {
    instanceType: another || only?.name === ANY_TYPE ? undefined : only?.name,
    zone,
    capacityType,
    ...(prices.length === types.length ? weighPrices(sources.group, types, prices) : { price: undefined }),
    capacity: template.capacity,
    sample,
    daemons,
    room: subtractResources(template.allocatable, sumPodRequests(daemons)),
  };
}

/** A group with weights is asked for units, and a heavy instance comes in place of several of its lightest. */
function weighPrices(
  { weighting }: Group,
  types: InstanceType[],
  prices: number[],
): Pick<Offering, 'price' | 'overshoot'> {
  const dearest = Math.max(...prices);
  if (typeof weighting !== 'object') return { price: dearest };
  const weights = types.map(({ name }) => weighting[name] ?? 1);
  const price = roundPrice(
    Math.min(...weights) * Math.max(...prices.map((each, index) => each / (weights[index] ?? 1))),
  );
  return { price, overshoot: dearest - price };
}
