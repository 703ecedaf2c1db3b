import { isPresent } from '../../cluster/pod.ts';
import { findShortage, sumResources } from '../../cluster/resources.ts';
import type { PoolOffering } from '../../packing/node-options.ts';
import { SpotShares } from '../../packing/spot-diversity.ts';
import type { Blocker } from '../../planner/blocker.ts';
import { hold } from '../../planner/blocker.ts';
import { compareBy } from '../../primitives/collections.ts';
import { describeOffering, explainUnavailable } from '../../provisioning/cheaper-offerings.ts';
import type { ScaleUpPlan } from '../../provisioning/scale-up-plan.ts';
import { findMoveBlocker } from './move.ts';
import type { Scope, Source } from './scope.ts';

/** Gives the reason for which a node stays: what speaks against the cheapest single node that would hold its pods. */
export function createExplainer(scope: Scope, plan: ScaleUpPlan): (source: Source) => Blocker {
  const { scalablePools, nodes, emptySimulator, config } = scope.state;
  const spot = SpotShares.of(nodes);
  const cheapestFirst = scalablePools
    .filter(({ scaling }) => scaling.isSized)
    .flatMap((pool) =>
      pool.offerings.flatMap((offering) =>
        offering.price === undefined ? [] : { pool, offering, price: offering.price },
      ),
    )
    .sort(compareBy(({ price }) => price));

  return (source) => {
    const pods = source.stateNode.pods.filter(isPresent);
    const requests = sumResources(pods.map(({ requirements }) => requirements.requests));
    const holdsPods = ({ offering }: PoolOffering): boolean =>
      !findShortage(requests, offering.room) && pods.every((pod) => emptySimulator.matchesNode(pod, offering.sample));
    const cheaper = cheapestFirst.find((each) => each.price >= source.price || holdsPods(each));
    if (!cheaper || cheaper.price >= source.price)
      return (scope.surplus.get(source.pool) ?? 0) > 0 ? hold('nothing-cheaper') : hold('at-minimum');

    const savings = source.price - cheaper.price;
    const unavailable = explainUnavailable(cheaper, plan);
    const least = `${Math.round(config.scaling.consolidation.minSavings * 100)}%`;
    const { reason, detail } =
      findMoveBlocker({ removed: [source], launches: [cheaper] }, scope, spot) ??
      (unavailable === undefined ? undefined : hold('cheaper-not-taken', unavailable)) ??
      hold(
        'savings-too-small',
        `${Math.floor((100 * savings) / source.price)}% for ${pods.length} pods, and a move needs at least ${least}`,
      );
    return { ...hold(reason, [describeOffering(cheaper), detail].filter(Boolean).join(': ')), hourly: -savings };
  };
}
