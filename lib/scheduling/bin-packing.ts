import { type Pod, podName } from '../cluster/pod.ts';
import { type Resources, shortage, sizesOf } from '../cluster/resources.ts';
import { by } from '../primitives/collections.ts';
import { Shelf } from './free-capacity-index.ts';
import { Host } from './node-info.ts';
import type { Board } from './simulator.ts';

/** How large a pod is, from the shares of a node's cpu, memory and GPUs that it asks for. */
export type Measure = (shares: number[]) => number;

const bySum: Measure = (shares) => shares.reduce((sum, share) => sum + share, 0);

/** Neither packs tighter on every mix of pods, so both are tried. */
export const MEASURES: Measure[] = [bySum, (shares) => Math.max(...shares)];

export function largestFirst(pods: Pod[], room: Resources, measure = bySum): Pod[] {
  const whole = Object.values(sizesOf(room));
  const sized = pods.map((pod) => {
    const shares = Object.values(sizesOf(pod.needs.requests)).map(
      (amount, index) => amount / Math.max(1, whole[index] ?? 0),
    );
    return { pod, size: measure(shares), name: podName(pod) };
  });
  return sized
    .sort(
      by(
        ({ size }) => -size,
        ({ name }) => name,
      ),
    )
    .map(({ pod }) => pod);
}

export interface Seating {
  seats: Map<Pod, Host>;
  left: Pod[];
}

/**
 * Seats the pods in turn, on nodes that `open` adds where there is no room. One pod can make a place right for an
 * earlier one, through affinity or spread, so those that are left get further turns.
 */
export function seatAll(board: Board, pods: Pod[], open?: (pod: Pod) => Host | undefined): Seating {
  const seats = new Map<Pod, Host>();
  const isLeft = (pod: Pod): boolean => {
    const host = board.seat(pod) ?? open?.(pod);
    if (host) seats.set(pod, host);
    return !host;
  };
  let [hopeful, seated] = [pods.filter(isLeft).filter(dependsOnOthers), 0];
  while (seats.size > seated) {
    seated = seats.size;
    hopeful = hopeful.filter(isLeft);
  }
  return { seats, left: pods.filter((pod) => !seats.has(pod)) };
}

function dependsOnOthers({ needs }: Pod): boolean {
  return needs.affinity.length + needs.spread.length > 0;
}

/** How many nodes of one size the pods would fill, by their requests alone. */
export function nodesFilledBy(pods: Pod[], room: Resources): number {
  const site = { name: '', labels: {}, taints: [], unschedulable: false, allocatable: room, attachLimits: {} };
  const shelf = new Shelf();
  let count = 0;
  for (const pod of largestFirst(pods, room)) {
    const { requests } = pod.needs;
    const found = shelf.first(requests, ({ free }) => !shortage(requests, free));
    const host = found ?? new Host(site, count++);
    if (!found) shelf.push(host);
    host.count(pod, 1);
    shelf.update(host, host.free);
  }
  return count;
}
