import type { Scene } from '../cluster/cluster-state.ts';
import type { Pod } from '../cluster/pod.ts';
import { largest } from '../cluster/resources.ts';
import type { Action } from '../planner/plan.ts';
import { by, groupBy } from '../primitives/collections.ts';
import { largestFirst, MEASURES, type Measure, schedulePods } from '../scheduling/bin-packing.ts';
import { purchase } from './expansion.ts';
import { couldTake, marketOf, mindsZone } from './expansion-context.ts';
import type { Supply } from './next-nodes.ts';
import { Order } from './scale-up-plan.ts';
import { explainAll, explainSeated } from './unhelped-pods.ts';
import { addUnlaunched, type Layout, layOut } from './upcoming-nodes.ts';

const MAX_ROUNDS = 8;

export interface Growth {
  order: Order;
  /** The pending pods, in the order in which they were seated. */
  pods: Pod[];
  /** Some pod has no place unless a node is bought. */
  isShort: boolean;
  /** The pods that have a place on a node that is there, by its name. */
  awaited: Map<string, Pod[]>;
  /** The pods that each pool's new nodes are for. */
  helped: Map<Supply | undefined, Pod[]>;
  /** The pools that could take a pod for which there is no place. */
  wanted: Set<Supply>;
  unhelped: { pod: Pod; action: Action }[];
}

/** How many nodes each pool needs for its floor and for the pending pods. */
export function decideGrowth(scene: Scene): Growth {
  const floor = Order.forFloors(scene);
  if (scene.pending.length === 0) {
    return {
      order: floor,
      pods: [],
      isShort: false,
      awaited: new Map(),
      helped: new Map(),
      wanted: new Set(),
      unhelped: [],
    };
  }

  const layout = layOut(scene);
  const [best] = MEASURES.map((measure) => {
    const pods = inTurn(scene, layout, measure);
    return { pods, ...buyEnough(scene, layout, pods, floor) };
  }).sort(
    by(
      ({ left }) => left,
      ({ order }) => order.total,
    ),
  );
  return layout.simulator.fork(() => describe(scene, layout, best?.pods ?? [], best?.order ?? floor));
}

/** The pods with the least choice of pools come first, so that others do not take their places. */
function inTurn({ supplies, pending }: Scene, { simulator }: Layout, measure: Measure): Pod[] {
  const choices = new Map(
    pending.map((pod) => [pod, supplies.filter((supply) => couldTake(simulator, supply, pod)).length]),
  );
  const room = largest(supplies.map((supply) => supply.room));
  return largestFirst(pending, room, measure).sort(by((pod) => choices.get(pod) ?? 0));
}

/**
 * Buys until the pods find their places just as the next pass will look for them, which knows only how many nodes
 * are coming and not what each was bought for. That pass then has nothing to add.
 */
function buyEnough(scene: Scene, layout: Layout, pods: Pod[], floor: Order): { order: Order; left: number } {
  const { simulator } = layout;
  const padded = new Set<Supply>();
  let [order, left] = [floor, pods.length];
  for (let round = 0; round < MAX_ROUNDS; round += 1) {
    const larger = simulator.fork(() => {
      addUnlaunched(simulator, scene.supplies, order);
      const seating = schedulePods(simulator, pods);
      left = seating.left.length;
      return purchase(marketOf(scene, layout), seating.left, order);
    });
    if (larger.total === order.total) break;
    for (const supply of scene.supplies.filter((each) => larger.of(each) > order.of(each))) {
      if (!padded.has(supply)) larger.add(supply, supply.pool.overProvision);
      padded.add(supply);
      if (pods.some((pod) => mindsZone(simulator, supply, pod)))
        larger.add(supply, supply.untilEven(supply.launches.expected + larger.of(supply)));
    }
    order = larger;
  }
  return { order, left };
}

function describe(scene: Scene, layout: Layout, pods: Pod[], order: Order): Growth {
  const ordered = addUnlaunched(layout.simulator, scene.supplies, order);
  const seating = schedulePods(layout.simulator, pods);
  const supplyFor = (pod: Pod): Supply | undefined => {
    const host = seating.placements.get(pod);
    return host && ordered.get(host);
  };
  const sized = scene.supplies.filter(({ pool }) => pool.isSized);
  const wanted = sized.filter((supply) => seating.left.some((pod) => couldTake(layout.simulator, supply, pod)));
  const onReady = [...seating.placements].filter(([, host]) => layout.ready.has(host));
  const awaited = [...groupBy(onReady, ([, { node }]) => node.name)];
  return {
    order,
    pods,
    isShort: seating.left.length > 0 || pods.some(supplyFor),
    awaited: new Map(awaited.map(([name, placements]) => [name, placements.map(([pod]) => pod)])),
    helped: groupBy(pods, supplyFor),
    wanted: new Set(wanted),
    unhelped: [
      ...explainAll(marketOf(scene, layout), sized, order, seating.left),
      ...onReady.map(([pod, host]) => ({ pod, action: explainSeated(pod, layout.ready.get(host), scene.now) })),
    ],
  };
}
