import type { Scene } from '../cluster/cluster-state.ts';
import { isPresent, type Pod } from '../cluster/pod.ts';
import { shortage } from '../cluster/resources.ts';
import { HOSTNAME_LABEL } from '../cluster/selector.ts';
import { by } from '../primitives/collections.ts';
import type { Site } from '../scheduling/filters.ts';
import type { Board } from '../scheduling/simulator.ts';
import type { Supply } from './next-nodes.ts';
import type { Layout } from './upcoming-nodes.ts';

const MAX_ARRIVALS = 10;

/** The pools that nodes can be bought from. */
export interface Market {
  board: Board;
  /** The pools that may grow. */
  supplies: Supply[];
  balance: boolean;
  /** Each pool's newest nodes. */
  arrivals: Map<Supply, Arrival[]>;
}

interface Arrival {
  at: number;
  site: Site;
  /** The node as its pool's template had it. */
  promised: Site;
  /** No pod is on it, and no pending pod has a place there. */
  isIdle: boolean;
}

export function marketOf({ supplies, scaling, now }: Scene, { board, ready }: Layout): Market {
  const recent = [...ready].filter(([, { startedAt }]) => now < startedAt + scaling.launchTimeout);
  const arrivalsIn = (supply: Supply): Arrival[] =>
    recent
      .filter(([, { group }]) => group === supply.pool.group)
      .map(([{ site, tenants }, { startedAt, member, pods }]) => ({
        at: startedAt,
        site,
        promised: supply.siteIn(member?.zone ?? '', site.name),
        isIdle: tenants.size === pods.length && !pods.some(isPresent),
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
    board,
    supplies: open,
    balance: scaling.balance,
    arrivals: new Map(open.map((each) => [each, arrivalsIn(each)])),
  };
}

/** Whether a new node of the pool could take the pod, in some zone and if nothing else were in the way. */
export function couldTake(board: Board, { samples, room }: Supply, pod: Pod): boolean {
  return !shortage(pod.needs.requests, room) && samples.some((site) => board.welcomes(pod, site));
}

/** A node that came while the pod waited and is of no use to it shows that the next would be no better. */
export function hasDisappointed({ board, arrivals }: Market, supply: Supply, pod: Pod): boolean {
  return (arrivals.get(supply) ?? []).some(
    ({ at, site, promised, isIdle }) =>
      at > (pod.unschedulableSince ?? 0) && (isIdle || (board.welcomes(pod, promised) && !board.welcomes(pod, site))),
  );
}

/** Whether it matters to the pod in which of the pool's zones a node comes up. */
export function mindsZone(board: Board, supply: Supply, pod: Pod): boolean {
  const { spread, affinity, antiAffinity } = pod.needs;
  const terms = [...spread.map(({ term }) => term), ...affinity, ...antiAffinity];
  const isPicky =
    terms.some(({ topologyKey }) => topologyKey !== HOSTNAME_LABEL) ||
    supply.samples.some((site) => !board.welcomes(pod, site));
  return isPicky && couldTake(board, supply, pod);
}
