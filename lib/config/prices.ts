import * as z from 'zod';
import { isMapping, requireMatch, requireOneOf } from './checks.ts';
import { percentage } from './values.ts';

/** Beyond what any instance costs, in any currency. */
export const MAX_PRICE = 10_000;

const PRICE_RULE = { error: `must be a number from 0 to ${MAX_PRICE}, such as 0.096` };
const LIST_RULE = { error: 'must not be empty' };

const typePattern = requireMatch(
  /^(?=.*[.*])(?!(.*\*){4})[a-z0-9.*-]{1,40}$/,
  'an instance type, or a pattern with up to three "*", such as m6i.*',
);
const zone = requireMatch(/^[a-z]{2,4}(-[a-z]+){1,2}-\d[a-z0-9-]{1,20}$/, 'the name of a zone, such as eu-west-1a');

const rule = z
  .strictObject({
    instanceTypes: z.array(typePattern).min(1, LIST_RULE).optional(),
    // Savings Plans and reservations do not cover spot.
    capacityType: z.enum(['on-demand', 'spot']).default('on-demand'),
    zones: z.array(zone).min(1, LIST_RULE).optional(),
    hourly: z.number(PRICE_RULE).min(0, PRICE_RULE).max(MAX_PRICE, PRICE_RULE).optional(),
    discount: percentage.optional(),
  })
  .check(requireOneOf('hourly', 'discount'))
  .refine(({ hourly, instanceTypes }) => hourly === undefined || instanceTypes !== undefined, {
    error: 'needs instanceTypes, to say what it is the price of',
    path: ['hourly'],
    when: isMapping,
  });
export type PriceRule = z.output<typeof rule>;

/** What the user pays in place of AWS's prices. The first rule that matches decides. */
export const prices = z.array(rule).max(1000, { error: 'must list at most 1000 rules' });
