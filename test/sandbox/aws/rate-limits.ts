import type { Answer } from '../front.ts';
import { awsError } from './lifecycle.ts';
import { pricingError } from './products.ts';

type Limit = [capacity: number, refillPerSecond: number];

// Each of EC2's actions has a bucket of its own.
// https://docs.aws.amazon.com/ec2/latest/devguide/ec2-api-throttling.html
const NON_MUTATING: Limit = [100, 20];
const UNFILTERED: Limit = [50, 10];
const MUTATING: Limit = [50, 5];
const UNCATEGORIZED: Record<string, Limit> = {
  CreateTags: [100, 10],
  DeleteTags: [100, 10],
  TerminateInstances: [100, 5],
};

// All of Auto Scaling's actions share one. AWS does not publish its size, so EC2's for a mutating action is assumed.
// https://docs.aws.amazon.com/autoscaling/ec2/APIReference/Welcome.html
const AUTO_SCALING = MUTATING;

// https://docs.aws.amazon.com/awsaccountbilling/latest/aboutv2/using-pelong.html
const PRICING: Limit = [10, 5];

const EC2_VERSION = '2016-11-15';
const AUTO_SCALING_VERSION = '2011-01-01';

const REQUEST_LIMIT_EXCEEDED: Answer = {
  status: 503,
  body: '<Response><Errors><Error><Code>RequestLimitExceeded</Code><Message>Request limit exceeded.</Message></Error></Errors></Response>',
};

/** The token buckets of EC2, Auto Scaling and Pricing in one region of one account. */
export class RateLimits {
  /** How many calls have found their bucket empty. */
  throttled = 0;
  readonly #buckets = new Map<string, { tokens: number; at: number }>();
  #share = 1;
  #emptiedAt = 0;
  #skipped = 0;

  /** Refills the buckets for time that a test's clock has skipped. */
  skip(time: number) {
    this.#skipped += time;
  }

  /** Has others in the account empty every bucket, and from now on leave only this share of its refill. */
  leaveOnly(share: number) {
    this.#buckets.clear();
    this.#share = share;
    this.#emptiedAt = Date.now() + this.#skipped;
  }

  /** Takes the call's token, or gives the answer for a call that finds none. */
  refuse({ action, input }: { action: string; input: Record<string, string> }): Answer | undefined {
    if (action === 'GetProducts')
      return this.#take('pricing', PRICING) ? undefined : pricingError('ThrottlingException', 'Rate exceeded');
    if (input.Version === AUTO_SCALING_VERSION)
      return this.#take('autoscaling', AUTO_SCALING) ? undefined : awsError('Throttling', 'Rate exceeded');
    if (input.Version !== EC2_VERSION) return undefined;
    const limit = findEc2Limit(action, input);
    return this.#take(`${action} ${limit}`, limit) ? undefined : REQUEST_LIMIT_EXCEEDED;
  }

  #take(name: string, [capacity, refill]: Limit) {
    const now = Date.now() + this.#skipped;
    const { tokens, at } = this.#buckets.get(name) ?? { tokens: 0, at: this.#emptiedAt };
    const available = Math.min(capacity, tokens + ((now - at) / 1000) * refill * this.#share);
    const isTaken = available >= 1;
    this.#buckets.set(name, { tokens: isTaken ? available - 1 : available, at: now });
    if (!isTaken) this.throttled += 1;
    return isTaken;
  }
}

function findEc2Limit(action: string, input: Record<string, string>): Limit {
  const isNarrowed = Object.keys(input).some((key) => /^(Filter|InstanceId|MaxResults)\b/.test(key));
  if (action === 'DescribeInstances' && !isNarrowed) return UNFILTERED;
  return UNCATEGORIZED[action] ?? (/^(Describe|List|Search|Get)/.test(action) ? NON_MUTATING : MUTATING);
}
