import * as z from 'zod';
import { MAX_PRICE, type PriceRule } from '../config/prices.ts';
import { remember } from '../primitives/collections.ts';

/** Under what the smallest spot instance has ever cost. */
const MIN_PRICE = 0.0001;

export const capacityTypeSchema = z.enum(['on-demand', 'spot']);
export type CapacityType = z.output<typeof capacityTypeSchema>;

/** A group that mixes the two, or does not say, counts as on demand. */
export function toCapacityType(launched: CapacityType | 'mixed' | undefined): CapacityType {
  return launched === 'spot' ? 'spot' : 'on-demand';
}

/** What AWS asks for an hour of an instance. */
export const pricesSchema = z.object({
  currency: z.string(),
  /** By product. */
  onDemand: z.record(z.string(), z.number()),
  /** By product and then by zone. */
  spot: z.record(z.string(), z.record(z.string(), z.number())),
  /** Why some are missing, or older than they should be. */
  failures: z.partialRecord(capacityTypeSchema, z.string().optional()).optional(),
});
export type Prices = z.output<typeof pricesSchema>;

export interface Product {
  instanceType: string;
  /** Linux, unless it says. */
  os?: 'linux' | 'windows' | undefined;
}

export interface Priced extends Product {
  zone: string;
  capacityType: CapacityType;
}

/** What an hour of it costs the user, if that is known. */
export type FindPrice = (priced: Priced) => number | undefined;

/** The price of Windows includes its licence. */
export function toProductKey({ instanceType, os }: Product): string {
  return os === 'windows' ? `${instanceType}/windows` : instanceType;
}

/** AWS lists what it does not sell at 0, which would be the cheapest choice of all. */
export function isPlausible(price: number): boolean {
  return price >= MIN_PRICE && price <= MAX_PRICE;
}

type PriceSettings = { prices?: PriceRule[] | undefined };

/** Finds the first of the configuration's rules that covers it. */
export function indexPriceRules(config: PriceSettings): (priced: Priced) => PriceRule | undefined {
  const rules = (config.prices ?? []).map((rule) => ({ ...rule, pattern: toPattern(rule.instanceTypes) }));
  const rulesByType = new Map<string, PriceRule[]>();
  return ({ instanceType, zone, capacityType }) =>
    remember(rulesByType, instanceType, () => rules.filter(({ pattern }) => pattern.test(instanceType))).find(
      (rule) => rule.capacityType === capacityType && (rule.zones?.includes(zone) ?? true),
    );
}

export function indexPrices(prices: Prices | undefined, config: PriceSettings): FindPrice {
  const findRule = indexPriceRules(config);
  return (priced) => {
    const { hourly, discount = 0 } = findRule(priced) ?? {};
    if (hourly !== undefined) return hourly;
    const listed = prices && findListed(prices, priced);
    return listed === undefined ? undefined : roundPrice(listed * (1 - discount));
  };
}

function findListed({ onDemand, spot }: Prices, priced: Priced): number | undefined {
  const key = toProductKey(priced);
  const price = priced.capacityType === 'spot' ? findOwn(findOwn(spot, key), priced.zone) : findOwn(onDemand, key);
  return price !== undefined && isPlausible(price) ? price : undefined;
}

/** Types and zones may come from labels, which can say "constructor". */
function findOwn<Value>(record: Record<string, Value> | undefined, key: string): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

function toPattern(instanceTypes = ['*']): RegExp {
  return new RegExp(`^(${instanceTypes.join('|').replaceAll('.', '\\.').replaceAll('*', '.*')})$`);
}

/** To the six places that AWS quotes, which drops the noise of adding fractions. */
export function roundPrice(amount: number): number {
  return Math.round(amount * 1e6) / 1e6 || 0;
}
