/** Chance that is the same on every replay. It is Marsaglia's xorshift. */
export class Random {
  readonly #state = new Int32Array(1);

  constructor(seed = 0) {
    this.#state[0] = Math.imul(seed + 1, 0x9e3779b1);
  }

  /** Above 0 and below 1. */
  next(): number {
    let bits = this.#state[0] ?? 1;
    bits ^= bits << 13;
    bits ^= bits >>> 17;
    bits ^= bits << 5;
    this.#state[0] = bits;
    return (bits >>> 0) / 2 ** 32;
  }

  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  pick<Item>(items: readonly Item[]): Item | undefined {
    return items[this.below(items.length)];
  }
}
