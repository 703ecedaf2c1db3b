import { randomUUID } from 'node:crypto';
import type { Answer } from '../front.ts';
import type { AwsCall } from './call.ts';
import type { Moto } from './moto.ts';
import { type Delivery, type Order, runInstances } from './orders.ts';

interface Shortage {
  /** How many can still be had. */
  left?: number;
  code?: string;
  /** Without it, both run short. */
  capacityType?: 'on-demand' | 'spot';
}

/** What EC2 has to give to the calls that launch at once, and what it has given. */
export class Capacity {
  /** While true, the instances of those calls stay pending until `Machines.boot`. */
  staysPending = false;
  readonly pending = new Set<string>();
  /** While true, DescribeInstances leaves them out until then, since EC2 is only eventually consistent. */
  staysUnlisted = false;
  readonly unlisted = new Set<string>();
  /** Each call that launched anything. A repeat of its token is not among them. */
  readonly launched: { fleetId: string; token?: string; ids: string[] }[] = [];
  /** Spot instances that a group launched by itself, which moto takes for on-demand ones. */
  readonly spot = new Set<string>();
  /** No instance runs when its launch returns, so each is pending at least until the next DescribeInstances. */
  readonly #unseen = new Set<string>();
  readonly #shortages = new Map<string, Shortage>();
  readonly #answers = new Map<string, { parameters: string; answer: Answer }>();
  /** When each of those that stayed pending was launched. By moto's clock, one would be overdue as it appears. */
  readonly #launchTimes = new Map<string, string>();
  #skipped = 0;

  /** Follows a test's clock. */
  skip(time: number) {
    this.#skipped += time;
  }

  /** Has a type run out in a zone. Returns the function that ends that. */
  runShort(type: string, zone: string, shortage: Shortage = {}) {
    this.#shortages.set(`${type} ${zone}`, { left: 0, code: 'InsufficientInstanceCapacity', ...shortage });
    return () => void this.#shortages.delete(`${type} ${zone}`);
  }

  isPending(id: string) {
    return this.pending.has(id) || this.unlisted.has(id) || this.#unseen.has(id);
  }

  /** A token that has been answered gets that answer again, errors and all. */
  async answerOnce({ action, input }: AwsCall, mismatch: Answer, launch: () => Promise<Answer>) {
    const key = `${action} ${input.ClientToken ?? randomUUID()}`;
    const parameters = JSON.stringify(Object.entries(input).sort());
    const first = this.#answers.get(key);
    if (first) return first.parameters === parameters ? first.answer : mismatch;
    const answer = await launch();
    if (answer.status === 200) this.#answers.set(key, { parameters, answer });
    return answer;
  }

  /** Takes what there is of each order in turn, until it has that many instances. */
  async fulfil(moto: Moto, orders: Order[], count: number) {
    const fleetId = `fleet-${randomUUID()}`;
    const deliveries: Delivery[] = [];
    const ids: string[] = [];
    for (const order of orders) {
      if (ids.length >= count) break;
      deliveries.push(await this.#deliver(moto, order, count - ids.length, fleetId));
      ids.push(...deliveries.at(-1).ids);
    }
    for (const id of ids) {
      (this.staysPending ? this.pending : this.#unseen).add(id);
      if (this.staysPending) this.#launchTimes.set(id, new Date(Date.now() + this.#skipped).toISOString());
    }
    if (this.staysUnlisted) for (const id of ids) this.unlisted.add(id);
    if (ids.length > 0) this.launched.push({ fleetId, token: orders[0].token, ids });
    return { fleetId, deliveries, ids };
  }

  describeInstances(xml: string) {
    this.#unseen.clear();
    const listed = this.unlisted.size > 0 ? dropReservations(xml, [...this.unlisted]) : xml;
    return listed.replace(/(<instanceId>(.*?)<.*?<launchTime>)(.*?)<\/launchTime>/gs, (_, before, id, time) => {
      const lifecycle = this.spot.has(id) ? '<instanceLifecycle>spot</instanceLifecycle>' : '';
      return `${before}${this.#launchTimes.get(id) ?? time}</launchTime>${lifecycle}`;
    });
  }

  async #deliver(moto: Moto, order: Order, wanted: number, fleetId: string): Promise<Delivery> {
    const shortage = this.#shortages.get(`${order.type} ${order.zone}`);
    const isShort = shortage && shortage.capacityType !== (order.isSpot ? 'on-demand' : 'spot');
    const count = isShort ? Math.min(wanted, shortage.left) : wanted;
    if (isShort) shortage.left -= count;
    const ids = count > 0 ? await runInstances(moto, order, count, fleetId) : [];
    const message = `There is not enough capacity for instance type '${order.type}' in '${order.zone}'`;
    return { order, ids, error: count < wanted ? { code: shortage.code, message } : undefined };
  }
}

/** The instances of one launch share a reservation, which is an outermost item. */
function dropReservations(xml: string, ids: string[]) {
  const parts = [''];
  let depth = 0;
  for (const piece of xml.split(/(<\/?item>)/)) {
    if (piece === '<item>' && depth++ === 0) parts.push('');
    parts[parts.length - 1] += piece;
    if (piece === '</item>' && --depth === 0) parts.push('');
  }
  return parts.filter((part) => !ids.some((id) => part.includes(id))).join('');
}
