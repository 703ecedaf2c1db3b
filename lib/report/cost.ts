import type { Cost } from '../cluster/cost.ts';
import type { Offering } from '../cluster/node-pool.ts';
import { identifyMachine } from '../cluster/products.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { Entry } from '../planner/plan.ts';
import { listDistinct } from '../primitives/collections.ts';

/** Small amounts keep four places, since a node may cost less than a cent. */
export function formatHourly(amount: number, currency = 'USD'): string {
  const digits = Math.abs(amount).toFixed(Math.abs(amount) < 10 ? 4 : 2);
  const short = digits.replace(/(?<=\.\d{2,3})0+$/, '');
  return currency === 'USD' ? `$${short}/h` : `${short} ${currency}/h`;
}

/** AWS prices a month by these. */
export const HOURS_A_MONTH = 730;

/** Of an amount for an hour, in whole dollars unless that would be too coarse. */
export function formatMonthly(hourly: number, currency = 'USD'): string {
  const amount = Math.abs(hourly) * HOURS_A_MONTH;
  const places = amount > 0 && amount < 10 ? 2 : 0;
  const digits = amount.toLocaleString('en-US', { minimumFractionDigits: places, maximumFractionDigits: places });
  return currency === 'USD' ? `$${digits}` : `${digits} ${currency}`;
}

/** What an entry does to the cost, or would do if it were not held. */
export function describeChange({ action, status, hourly }: Entry, currency: string | undefined): string | undefined {
  if (!hourly) return undefined;
  const verb = hourly > 0 ? 'add' : 'save';
  const isHeld = action === 'hold' || status === 'blocked' || status === 'failed';
  return `${isHeld ? `would ${verb}` : `${verb}s`} ${formatHourly(hourly, currency)}`;
}

export function describeCost({ hourly, unpricedNodes }: Cost, currency: string | undefined): string {
  const unpriced = unpricedNodes === 1 ? '1 node that has' : `${unpricedNodes} nodes that have`;
  return `${formatHourly(hourly, currency)}${unpricedNodes > 0 ? ` without ${unpriced} no price` : ''}`;
}

export function describeNodePrice(stateNode: StateNode, currency: string | undefined): string {
  const { price } = stateNode;
  const machine = identifyMachine(stateNode);
  const kind = machine ? ` (${machine.instanceType}, ${machine.capacityType})` : '';
  return price === undefined ? `Its price is not known${kind}.` : `It costs ${formatHourly(price, currency)}${kind}.`;
}

/** What a pool's next node may cost. */
export function describeOfferings(offerings: Offering[], currency: string | undefined): string | undefined {
  const prices = offerings.flatMap(({ price }) => price ?? []);
  if (prices.length === 0) return offerings.length > 0 ? 'The price of a new node is not known.' : undefined;
  const range = listDistinct([Math.min(...prices), Math.max(...prices)].map((each) => formatHourly(each, currency)));
  const unpriced = offerings.length - prices.length;
  const rest = unpriced > 0 ? `, and ${unpriced} of its ${offerings.length} offerings lack a price` : '';
  return `A new node costs ${range.join(' to ')}${rest}.`;
}

/** The line about the cluster that describes a move. */
export function isConsolidation({ reason, node, instanceId, pool }: Entry): boolean {
  return reason === 'consolidation' && (node ?? instanceId ?? pool) === undefined;
}
