import type { Pod } from '../cluster/pod.ts';
import { sizesOf, total } from '../cluster/resources.ts';
import { by, groupBy, sumOf } from '../primitives/collections.ts';
import { earliest } from '../primitives/time.ts';
import { schedulePods } from '../scheduling/bin-packing.ts';
import type { NodeInfo } from '../scheduling/node-info.ts';
import type { SchedulingSimulator } from '../scheduling/simulator.ts';
import { couldTake, hasDisappointed, type Market } from './expansion-context.ts';
import type { Supply } from './next-nodes.ts';
import type { Order } from './scale-up-plan.ts';
import { familiesOf } from './similar-groups.ts';

/** The most nodes that one pod may cost in each zone that it cannot use. */
const MAX_DETOURS = 4;

interface Offer {
  order: Order;
  left: Pod[];
  waste: number;
}

/** Orders nodes for the pods, from the best pools first, and leaves nodes and pods on the board. */
export function purchase(market: Market, pods: Pod[], before: Order): Order {
  let [order, left] = [before, pods];
  let families = familiesOf(market.supplies, market.balance);
  while (left.length > 0) {
    const best = bestFamily(market, families, left, order);
    if (!best) break;
    ({ order, left } = offerOf(market, best, left, order));
    families = families.filter((family) => family !== best);
  }
  return order;
}

function bestFamily(market: Market, families: Supply[][], pods: Pod[], order: Order): Supply[] | undefined {
  const ranked = families
    .map((family) => ({ family, failedAt: failureOf(market, family, pods), priority: family[0]?.pool.priority ?? 0 }))
    .sort(
      by(
        ({ failedAt }) => failedAt,
        ({ priority }) => -priority,
      ),
    );
  for (const peers of groupBy(ranked, ({ failedAt, priority }) => `${failedAt} ${priority}`).values()) {
    const [best] = peers
      .map(({ family }) => ({ family, ...market.simulator.fork(() => offerOf(market, family, pods, order)) }))
      .filter(({ left }) => left.length < pods.length)
      .sort(by(({ waste }) => waste));
    if (best) return best.family;
  }
  return undefined;
}

/**
 * When the family last failed these pods, or 0. It then goes behind those that have not. Otherwise a few failing
 * pools could take turns for ever, each one's rest ending before the last had had its try.
 */
function failureOf({ simulator }: Market, family: Supply[], pods: Pod[]): number {
  const failures = family.map((supply) => {
    const { lastFailedAt = 0 } = supply.launches;
    const hasWaited = (pod: Pod): boolean =>
      (pod.unschedulableSince ?? 0) <= lastFailedAt && couldTake(simulator, supply, pod);
    return lastFailedAt > 0 && pods.some(hasWaited) ? lastFailedAt : 0;
  });
  return earliest(failures) ?? 0;
}

function offerOf(market: Market, family: Supply[], pods: Pod[], before: Order): Offer {
  const { simulator } = market;
  let order = before;
  const bought: NodeInfo[] = [];
  const open = (pod: Pod): NodeInfo | undefined => {
    const willing = family.filter(
      (supply) => couldTake(simulator, supply, pod) && !hasDisappointed(market, supply, pod),
    );
    const smallestFirst = by<Supply>(
      (supply) => failureOf(market, [supply], [pod]),
      (supply) => supply.size + order.of(supply),
    );
    for (const supply of willing.sort(smallestFirst)) {
      const larger = order.copy();
      const hosts = simulator.fork(() => launchUntilFit(simulator, supply, pod, larger), Boolean);
      if (!hosts) continue;
      order = larger;
      bought.push(...hosts);
      return hosts.at(-1);
    }
    return undefined;
  };
  const wanted = pods.filter((pod) => family.some((supply) => couldTake(simulator, supply, pod)));
  const { placements } = schedulePods(simulator, wanted, open);
  return { order, left: pods.filter((pod) => !placements.has(pod)), waste: wasteOf(bought) };
}

/** A group that spans zones reaches the one that a pod needs only by launching in the others first. */
function launchUntilFit(
  simulator: SchedulingSimulator,
  supply: Supply,
  pod: Pod,
  order: Order,
): NodeInfo[] | undefined {
  const hosts: NodeInfo[] = [];
  while (hosts.length < (supply.zones.length - 1) * MAX_DETOURS + 1 && order.add(supply, 1) === 1) {
    const host = supply.addNext(simulator, supply.launches.expected + order.of(supply) - 1);
    hosts.push(host);
    if (simulator.refusal(pod, host) === undefined) {
      simulator.place(pod, host);
      return hosts;
    }
  }
  return undefined;
}

/** The unused shares of cpu, memory and GPUs, added up. Rounded, so that a tie goes by name and not by noise. */
function wasteOf(hosts: NodeInfo[]): number {
  const free = Object.values(sizesOf(total(hosts.map((host) => host.free))));
  const whole = Object.values(sizesOf(total(hosts.map(({ node }) => node.allocatable))));
  return Math.round(1e6 * sumOf(free.entries(), ([index, amount]) => amount / Math.max(1, whole[index] ?? 0)));
}
