import * as z from 'zod';
import type { ClusterConfig } from '../config/schema.ts';

export const capacityTypeSchema = z.enum(['on-demand', 'spot']);
export type CapacityType = z.output<typeof capacityTypeSchema>;

/** What AWS asks for an hour of an instance. */
export const pricesSchema = z.object({
  currency: z.string(),
  /** By instance type. */
  onDemand: z.record(z.string(), z.number()),
  /** By instance type and then by zone. */
  spot: z.record(z.string(), z.record(z.string(), z.number())),
});
export type Prices = z.output<typeof pricesSchema>;

export interface Priced {
  instanceType: string;
  zone: string;
  capacityType: CapacityType;
}

/** What an hour of it costs the user, if that is known. */
export type FindPrice = (priced: Priced) => number | undefined;

export function indexPrices(prices: Prices | undefined, _config: Pick<ClusterConfig, 'scaling'>): FindPrice {
  return ({ instanceType, zone, capacityType }) =>
    capacityType === 'spot' ? prices?.spot[instanceType]?.[zone] : prices?.onDemand[instanceType];
}

/** To the six places that AWS quotes, which drops the noise of adding fractions. */
export function roundPrice(amount: number): number {
  return Math.round(amount * 1e6) / 1e6 || 0;
}
