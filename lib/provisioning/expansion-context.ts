import type { Scene } from '../cluster/cluster-state.ts';
import { isPresent, type Pod } from '../cluster/pod.ts';
import { shortage } from '../cluster/resources.ts';
import { HOSTNAME_LABEL } from '../cluster/selector.ts';
import { by } from '../primitives/collections.ts';
import type { SimulatedNode } from '../scheduling/filters.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import type { Supply } from './next-nodes.ts';
import type { Layout } from './upcoming-nodes.ts';

const MAX_ARRIVALS = 10;

/** The pools that nodes can be bought from. */
export interface Market {
  simulator: SchedulingSimulator;
  /** The pools that may grow. */
  supplies: Supply[];
  balance: boolean;
  /** Each pool's newest nodes. */
  arrivals: Map<Supply, Arrival[]>;
}

interface Arrival {
  at: number;
  site: SimulatedNode;
  /** The node as its pool's template had it. */
  promised: SimulatedNode;
  /** No pod is on it, and no pending pod has a place there. */
  isIdle: boolean;
}

export function marketOf({ supplies, scaling, now }: Scene, { simulator, ready }: Layout): Market {
  const recent = [...ready].filter(([, { startedAt }]) => now < startedAt + scaling.launchTimeout);
  const arrivalsIn = (supply: Supply): Arrival[] =>
    recent
      .filter(([, { group }]) => group === supply.pool.group)
      .map(([{ node: site, pods: placed }, { startedAt, member, pods }]) => ({
        at: startedAt,
        site,
        promised: supply.siteIn(member?.zone ?? '', site.name),
        isIdle: placed.size === pods.length && !pods.some(isPresent),
      }))
      .sort(
        by(
          ({ isIdle }) => !isIdle,
          ({ at }) => -at,
        ),
      )
      .slice(0, MAX_ARRIVALS);
  const open = supplies.filter(({ pool, launches }) => pool.isSized && !launches.obstacle);
  return {
    simulator,
    supplies: open,
    balance: scaling.balance,
    arrivals: new Map(open.map((each) => [each, arrivalsIn(each)])),
  };
}

/** Whether a new node of the pool could take the pod, in some zone and if nothing else were in the way. */
export function couldTake(simulator: SchedulingSimulator, { samples, room }: Supply, pod: Pod): boolean {
  return !shortage(pod.requirements.requests, room) && samples.some((site) => simulator.matchesNode(pod, site));
}

/** A node that came while the pod waited and is of no use to it shows that the next would be no better. */
export function hasDisappointed({ simulator, arrivals }: Market, supply: Supply, pod: Pod): boolean {
  return (arrivals.get(supply) ?? []).some(
    ({ at, site, promised, isIdle }) =>
      at > (pod.unschedulableSince ?? 0) &&
      (isIdle || (simulator.matchesNode(pod, promised) && !simulator.matchesNode(pod, site))),
  );
}

/** Whether it matters to the pod in which of the pool's zones a node comes up. */
export function mindsZone(simulator: SchedulingSimulator, supply: Supply, pod: Pod): boolean {
  const { spread, affinity, antiAffinity } = pod.requirements;
  const terms = [...spread.map(({ term }) => term), ...affinity, ...antiAffinity];
  const isPicky =
    terms.some(({ topologyKey }) => topologyKey !== HOSTNAME_LABEL) ||
    supply.samples.some((site) => !simulator.matchesNode(pod, site));
  return isPicky && couldTake(simulator, supply, pod);
}
