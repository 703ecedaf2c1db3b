import * as z from 'zod';
import { compareBy } from '../../primitives/collections.ts';
import { type InputError, ignoreUnreadable, readStored } from '../../primitives/errors.ts';
import { HOUR, instant, isAhead, MINUTE } from '../../primitives/time.ts';
import type { CapacityType } from '../prices.ts';

const LIFETIMES: Record<CapacityType, number> = { 'on-demand': 12 * HOUR, spot: HOUR };
const FIRST_RETRY = 2 * MINUTE;
const LONGEST_RETRY = HOUR;

/** AWS's answer about one product: a price on demand, one for each zone as spot, or neither if it has none. */
const quoteSchema = z.object({
  product: z.string(),
  at: instant,
  price: z.number().optional(),
  zones: z.record(z.string(), z.number()).optional(),
});
export type Quote = z.output<typeof quoteSchema>;

const priceListSchema = z.object({
  quotes: z.array(quoteSchema),
  /** The latest attempt, if it failed, and how many in a row have. */
  failure: z.object({ at: instant, count: z.number(), message: z.string() }).optional(),
});
export type PriceList = z.output<typeof priceListSchema>;

/** The last good prices. It is only a cache, so it may be dropped at any time. */
const priceCacheSchema = z.object({ version: z.literal(1), 'on-demand': priceListSchema, spot: priceListSchema });
export type PriceCache = z.output<typeof priceCacheSchema>;

export function buildPriceCache(build: (capacityType: CapacityType) => PriceList): PriceCache {
  return { version: 1, 'on-demand': build('on-demand'), spot: build('spot') };
}

export const NO_PRICES = buildPriceCache(() => ({ quotes: [] }));

export function encodePriceCache(cache: PriceCache): string {
  return JSON.stringify(z.encode(priceCacheSchema, cache));
}

export function readPriceCache(text: string | undefined): PriceCache | InputError {
  return text === undefined ? NO_PRICES : readStored(priceCacheSchema, text, 'The stored list of prices');
}

/** One that cannot be read holds nothing that AWS will not say again. */
export function readPriceCacheOrNone(text: string | undefined): PriceCache {
  return ignoreUnreadable(readPriceCache(text)) ?? NO_PRICES;
}

/** The newest word on each product. A price outlasts an answer without one, and a failure ends with any later answer. */
export function mergePriceLists(lists: PriceList[], now: number): PriceList {
  const sortByTime = <Dated extends { at: number }>(all: Dated[]): Dated[] =>
    all.filter(({ at }) => !isAhead(at, now)).sort(compareBy(({ at }) => at));
  const quotes = sortByTime(lists.flatMap((list) => list.quotes));
  const newest = new Map<string, Quote>();
  for (const quote of quotes) {
    const older = newest.get(quote.product);
    newest.set(quote.product, { ...quote, price: quote.price ?? older?.price, zones: quote.zones ?? older?.zones });
  }
  const failure = sortByTime(lists.flatMap((list) => list.failure ?? [])).at(-1);
  return {
    quotes: [...newest.values()].sort(compareBy(({ product }) => product)),
    failure: failure && failure.at >= (quotes.at(-1)?.at ?? 0) ? failure : undefined,
  };
}

/** A product without a price may be about to get one. */
export function isFresh({ at, price, zones }: Quote, capacityType: CapacityType, now: number): boolean {
  return now < at + ((price ?? zones) === undefined ? LONGEST_RETRY : LIFETIMES[capacityType]);
}

/** When AWS may be asked again. */
export function findRetryTime({ failure }: PriceList): number {
  return failure ? failure.at + Math.min(FIRST_RETRY * 2 ** (failure.count - 1), LONGEST_RETRY) : 0;
}
