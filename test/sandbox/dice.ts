import { createHash } from 'node:crypto';
import { Random } from '../../lib/primitives/random.ts';

/** Choices that follow from a seed. */
export class Dice {
  #throws = 0;

  constructor(private readonly seed: number | string) {}

  /** From 0 up to 1. */
  share() {
    return (
      createHash('sha256')
        .update(`${this.seed} ${this.#throws++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }

  chance = (share: number) => this.share() < share;
  below = (limit: number) => Math.floor(this.share() * limit);
  pick = <Item>(items: Item[]) => items[this.below(items.length)];

  shuffled<Item>(items: Item[]) {
    const keyed = items.map((item) => ({ item, key: this.share() }));
    return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
  }
}

/** For the trials, which throw a dozen times for each call. */
export class QuickDice extends Dice {
  readonly #random = new Random(Math.floor(super.share() * 2 ** 31));

  override share() {
    return this.#random.next();
  }
}
