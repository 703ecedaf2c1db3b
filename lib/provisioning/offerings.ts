import type { Group } from '../cluster/group.ts';
import { readDeclared } from '../cluster/group-tags.ts';
import type { InstanceType, Launch } from '../cluster/launch.ts';
import { ANY_TYPE } from '../cluster/launch.ts';
import type { Offering } from '../cluster/node-pool.ts';
import type { Template } from '../cluster/node-template.ts';
import type { FindPrice } from '../cluster/prices.ts';
import { subtractResources, sumResources } from '../cluster/resources.ts';
import type { Daemon } from '../cluster/scaling-data.ts';
import { instantiate, listDaemonsOn } from './next-nodes.ts';
import { deriveTemplate } from './templates/derived.ts';

interface OfferingSources {
  name: string;
  group: Group;
  launch: Launch;
  template: Template;
  daemons: Daemon[];
  findPrice: FindPrice;
  isAvailable: boolean;
}

/** In each zone, what the group launches by itself and then each of its flexible types. */
export function listOfferings(sources: OfferingSources): Offering[] {
  const { group, launch, template } = sources;
  const declared = readDeclared(group);
  const flexible = (launch.flexibleTypes ?? []).map((type) => ({
    types: [type],
    template: deriveTemplate({ ...launch, types: [type] }, declared, group.zones),
  }));
  return (group.zones.length > 0 ? group.zones : ['']).flatMap((zone) => [
    { ...describeOffering(sources, launch.types, template, zone), isOwn: true },
    ...flexible.map((each) => ({ ...describeOffering(sources, each.types, each.template, zone), isOwn: false })),
  ]);
}

function describeOffering(
  { name, launch: { capacityType }, findPrice, isAvailable, ...sources }: OfferingSources,
  types: InstanceType[],
  template: Template,
  zone: string,
): Omit<Offering, 'isOwn'> {
  const sample = instantiate(template, zone, name);
  const daemons = listDaemonsOn(sample, sources.daemons);
  const prices = types.flatMap(
    (type) =>
      findPrice({ instanceType: type.name, zone, capacityType: capacityType === 'spot' ? 'spot' : 'on-demand' }) ?? [],
  );
  const [only, another] = types;
  return {
    instanceType: another || only?.name === ANY_TYPE ? undefined : only?.name,
    zone,
    capacityType,
    price: prices.length === types.length ? Math.max(...prices) : undefined,
    isAvailable,
    capacity: template.capacity,
    sample,
    daemons,
    room: subtractResources(template.allocatable, sumResources(daemons.map((each) => each.requirements.requests))),
  };
}
