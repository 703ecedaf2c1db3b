import { findRetryTime, readPriceCacheOrNone } from '../../cluster/formats/price-cache.ts';
import { ANY_TYPE } from '../../cluster/launch.ts';
import type { NodePool, Offering } from '../../cluster/node-pool.ts';
import { type CapacityType, indexPrices, toCapacityType } from '../../cluster/prices.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import { type StateData, toPricesKey } from '../../kube/state.ts';
import { listDistinct } from '../../primitives/collections.ts';
import { formatSome } from '../../primitives/format.ts';
import { formatTime } from '../../primitives/time.ts';
import { type Finding, fail, pass, warn } from './check.ts';

const MAX_NAMED = 5;
const OWN_PRICES = 'give your own under "prices"';

/** The pools as a pass sees them. */
export interface PoolsReading {
  snapshot: ClusterSnapshot;
  state: StateData;
  pools: NodePool[];
}

export function judgePrices({ snapshot, state, pools }: PoolsReading, config: ClusterConfig): Finding[] {
  const { consolidation, expander } = config.scaling;
  const offerings = pools.flatMap((pool) => pool.offerings);
  const lacking = pools.filter((pool) => pool.offerings.some(({ price }) => price === undefined));
  if (expander !== 'price' && !consolidation.enabled) return [pass('no decision rests on them')];

  const causes = listNeeded(offerings, config).flatMap((each) => findCause(each, snapshot, state, config) ?? []);
  const fixes = listDistinct(causes.map(findFix)).join(' ');
  if (lacking.length === 0) {
    return causes.length > 0
      ? [warn(`${causes.join('; ')}. A pass goes by the last good prices, if it has any`, fixes)]
      : [pass(`known for ${offerings.length} of ${offerings.length} offerings`)];
  }

  const why = causes.length > 0 ? ` (${causes.join('; ')})` : '';
  const fix = fixes || `Name the group's types if it selects them by attributes, or ${OWN_PRICES}.`;
  if (offerings.some(({ price }) => price !== undefined))
    return lacking.map((pool) =>
      warn(`${describeLack(pool)}${why}. Such a node cannot be chosen by its price, or be consolidated`, fix),
    );
  const detail = `there are none${why}. Scaling goes on by least waste, and nothing is consolidated`;
  return [(consolidation.enabled ? fail : warn)(detail, fix)];
}

/** Whoever gives every price of a capacity type needs none of AWS's. */
function listNeeded(offerings: Offering[], config: ClusterConfig): CapacityType[] {
  const findOwnPrice = indexPrices(undefined, config);
  return listDistinct(
    offerings.map(({ instanceType = ANY_TYPE, zone, capacityType: given }) => {
      const capacityType = toCapacityType(given);
      return findOwnPrice({ instanceType, zone, capacityType }) === undefined ? capacityType : undefined;
    }),
  );
}

/** The functions have other rights and another network than whoever runs this, so their failure comes first. */
function findCause(
  capacityType: CapacityType,
  { scalingData }: ClusterSnapshot,
  state: StateData,
  { owner }: ClusterConfig,
): string | undefined {
  const stored = readPriceCacheOrNone(state[toPricesKey(owner)])[capacityType];
  return stored.failure
    ? `in the functions, which ask again at ${formatTime(findRetryTime(stored))}: ${stored.failure.message}`
    : scalingData?.prices?.failures?.[capacityType];
}

function findFix(cause: string): string {
  const action = /(?:pricing|ec2):\w+/.exec(cause)?.[0];
  if (!action) return 'Give your own under "prices".';
  if (/AccessDenied|Unauthorized/.test(cause))
    return `Allow ${action}. Deploying again gives that right to the functions.`;
  return `See that ${action} can be reached, as docs/deployment.md#private-clusters describes, or ${OWN_PRICES}.`;
}

function describeLack({ name, offerings }: NodePool): string {
  const unpriced = offerings.filter(({ price }) => price === undefined);
  const kinds = listDistinct(
    unpriced.map(({ instanceType = 'a type that its group may choose', capacityType, zone }) =>
      capacityType === 'spot' ? `${instanceType} as spot in ${zone}` : instanceType,
    ),
  );
  return `${name} has no price for ${formatSome(kinds, MAX_NAMED)}`;
}
