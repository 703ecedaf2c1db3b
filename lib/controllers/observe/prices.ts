import { resolveRegion } from '../../aws/account.ts';
import { findCurrency } from '../../aws/prices.ts';
import { loadPrices } from '../../aws/prices-cache.ts';
import { readPriceCacheOrNone } from '../../cluster/formats/price-cache.ts';
import type { Prices } from '../../cluster/prices.ts';
import type { WantedProducts } from '../../cluster/products.ts';
import { type StateData, toPricesKey } from '../../kube/state.ts';
import { SECOND } from '../../primitives/time.ts';
import type { Cluster } from '../client-cache.ts';

/** A function waits only for prices that it has never asked for. It renews the others once its pass is carried out. */
const IN_A_FUNCTION = { asksFor: 'new', timeout: 2 * SECOND } as const;
const OTHERWISE = { asksFor: 'due', timeout: 5 * SECOND } as const;

/** The best that is known. Where AWS does not answer, that is the last good prices or none, and the reason. */
export async function observePrices(
  { aws, config }: Cluster,
  { wanted, state, hasDeadline }: { wanted: WantedProducts; state: StateData; hasDeadline: boolean },
  now: number,
): Promise<Prices> {
  const stored = readPriceCacheOrNone(state[toPricesKey(config.owner)]);
  const terms = hasDeadline ? IN_A_FUNCTION : OTHERWISE;
  const { 'on-demand': onDemand, spot } = await loadPrices(aws, { wanted, stored, now, ...terms });
  const failures = { 'on-demand': onDemand.failure?.message, spot: spot.failure?.message };
  return {
    currency: findCurrency(await resolveRegion(aws)),
    onDemand: Object.fromEntries(onDemand.quotes.flatMap(({ product, price }) => (price ? [[product, price]] : []))),
    spot: Object.fromEntries(spot.quotes.flatMap(({ product, zones }) => (zones ? [[product, zones]] : []))),
    failures: (onDemand.failure ?? spot.failure) ? failures : undefined,
  };
}
