import type { EC2Client } from '@aws-sdk/client-ec2';
import pMap from 'p-map';
import type { PriceCache, PriceList, Quote } from '../cluster/formats/price-cache.ts';
import { buildPriceCache, findRetryTime, isFresh, mergePriceLists, NO_PRICES } from '../cluster/formats/price-cache.ts';
import { type CapacityType, capacityTypeSchema, type Product, toProductKey } from '../cluster/prices.ts';
import type { WantedProducts } from '../cluster/products.ts';
import { groupBy, toChunks } from '../primitives/collections.ts';
import { toMessage } from '../primitives/errors.ts';
import { SECOND } from '../primitives/time.ts';
import { type Aws, limitTime } from './account.ts';
import { AwsError } from './call.ts';
import { readOnDemandPrices, readSpotPrices, TYPES_PER_CALL } from './prices.ts';

/** The Pricing API allows an account a burst of ten calls, and then five a second. */
const CALLS_AT_ONCE = 3;
const MAX_MESSAGE_LENGTH = 500;

/** The clusters of one account and region share their prices, as they do their clients. */
const remembered = new WeakMap<EC2Client, PriceCache>();

export interface PriceRequest {
  wanted: WantedProducts;
  stored: PriceCache;
  /** `new` is what AWS has never been asked about, while it has not failed. `due` is all that is not fresh. */
  asksFor: 'new' | 'due';
  timeout: number;
  now: number;
}

/** What is known of the wanted products, from memory, the store and AWS. A failure of AWS is noted, and never thrown. */
export async function loadPrices(aws: Aws, request: PriceRequest): Promise<PriceCache> {
  const { wanted, stored, asksFor, now } = request;
  const learn = (capacityType: CapacityType, news: PriceList): PriceList => {
    const known = remembered.get(aws.ec2) ?? NO_PRICES;
    const list = mergePriceLists([known[capacityType], news], now);
    remembered.set(aws.ec2, { ...known, [capacityType]: list });
    return list;
  };
  const listMissing = (capacityType: CapacityType, quotes: Quote[]): Product[] => {
    const known = new Set(quotes.map(({ product }) => product));
    return [...wanted[capacityType]].flatMap(([key, product]) => (known.has(key) ? [] : product));
  };
  const listDue = (capacityType: CapacityType, { quotes }: PriceList): Product[] =>
    listMissing(
      capacityType,
      quotes.filter((quote) => isFresh(quote, capacityType, now)),
    );

  await pMap(capacityTypeSchema.options, async (capacityType) => {
    const list = learn(capacityType, stored[capacityType]);
    if (asksFor === 'new' ? list.failure : now < findRetryTime(list)) return;
    const products = asksFor === 'new' ? listMissing(capacityType, list.quotes) : listDue(capacityType, list);
    if (products.length > 0) learn(capacityType, await askAws(aws, capacityType, products, list, request));
  });
  return buildPriceCache((capacityType) => {
    const list = (remembered.get(aws.ec2) ?? NO_PRICES)[capacityType];
    return {
      quotes: list.quotes.filter(({ product }) => wanted[capacityType].has(product)),
      failure: listDue(capacityType, list).length > 0 ? list.failure : undefined,
    };
  });
}

/** What is read before a call fails is kept, so that even a long list is complete in the end. */
async function askAws(
  aws: Aws,
  capacityType: CapacityType,
  products: Product[],
  before: PriceList,
  { timeout, now }: PriceRequest,
): Promise<PriceList> {
  const hurried = limitTime(aws, timeout);
  const calls = [...groupBy(products, ({ os }) => os).values()].flatMap((alike) => toChunks(alike, TYPES_PER_CALL));
  const quotes: Quote[] = [];
  try {
    await pMap(calls, async (some) => quotes.push(...(await readQuotes(hurried, capacityType, some, now))), {
      concurrency: CALLS_AT_ONCE,
    });
    return { quotes };
  } catch (error) {
    // That the caller's own time is up says nothing of AWS.
    if (aws.options.abortSignal.aborted) return { quotes };
    const isLate = hurried.options.abortSignal.aborted && error instanceof AwsError;
    const message = isLate ? `${error.action} did not answer within ${timeout / SECOND}s` : toMessage(error);
    const count = quotes.length > 0 ? 1 : (before.failure?.count ?? 0) + 1;
    return { quotes, failure: { at: now, count, message: message.slice(0, MAX_MESSAGE_LENGTH) } };
  }
}

/** Of products with one operating system. */
async function readQuotes(aws: Aws, capacityType: CapacityType, products: Product[], at: number): Promise<Quote[]> {
  const [types, os] = [products.map(({ instanceType }) => instanceType), products[0]?.os];
  const spot = capacityType === 'spot' ? await readSpotPrices(aws, types, os, at) : undefined;
  const onDemand = spot ? undefined : await readOnDemandPrices(aws, types, os);
  return products.map((product) => ({
    product: toProductKey(product),
    at,
    price: onDemand?.get(product.instanceType),
    zones: spot?.get(product.instanceType),
  }));
}
