import { randomUUID } from 'node:crypto';
import { computeVisibilityTimeout, MAX_RECEIVE_COUNT } from '../../infra/blueprint/functions.ts';
import { MINUTE, SECOND } from '../../lib/primitives/time.ts';
import type { Dice } from '../sandbox/dice.ts';

interface Message {
  id: string;
  body: string;
  sentAt: number;
  visibleAt: number;
  deliveries: number;
}

/** SQS on the trial's clock. While it is `unruly`, it duplicates, delays and loses messages. It never keeps their order. */
export class UnrulyQueue {
  isUnruly = true;
  readonly waiting = new Map<string, Message>();
  readonly deadLetters: string[] = [];

  constructor(
    private readonly dice: Dice,
    private readonly now: () => number,
    private readonly note: (fault: string) => void,
  ) {}

  send(body: string, due = this.now()) {
    const fate = this.isUnruly && this.dice.chance(0.2) && this.dice.pick(['lost', 'late', 'duplicated']);
    if (fate) this.note(`message ${fate}`);
    const late = () => this.dice.below(2 * MINUTE);
    const delays = { lost: [], late: [late()], duplicated: [0, this.dice.pick([0, late()])] }[fate || ''] ?? [0];
    for (const delay of delays) {
      const id = randomUUID();
      this.waiting.set(id, { id, body, sentAt: this.now(), visibleAt: due + delay, deliveries: 0 });
    }
  }

  /** Hides all that is visible, and gives it as Lambda's records. */
  receive() {
    const visible = [...this.waiting.values()].filter(({ visibleAt }) => visibleAt <= this.now());
    return this.dice.shuffled(visible).flatMap((message) => {
      message.deliveries += 1;
      message.visibleAt = this.now() + computeVisibilityTimeout('reconcile') * SECOND;
      const { id, body, sentAt, deliveries } = message;
      if (deliveries > MAX_RECEIVE_COUNT) {
        this.waiting.delete(id);
        this.deadLetters.push(body);
        return [];
      }
      const attributes = { SentTimestamp: String(sentAt), ApproximateReceiveCount: String(deliveries) };
      return { messageId: id, receiptHandle: id, body, attributes, eventSourceARN: 'the-queue' };
    });
  }

  /** What the functions call on their queues besides sending work. */
  readonly client = {
    redeliver: async (_queue: string, id: string, seconds: number) => {
      Object.assign(this.waiting.get(id) ?? {}, { visibleAt: this.now() + seconds * SECOND });
    },
    sendDeadLetter: async (body: string) => void this.deadLetters.push(body),
  };
}
