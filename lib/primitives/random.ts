const MODULUS = 2 ** 31 - 1;

/** Chance that is the same on every replay. It is Park and Miller's generator. */
export class Random {
  #state: number;

  constructor(seed = 0) {
    this.#state = ((seed + 1) * 829_348_951) % MODULUS;
  }

  /** From 0 up to 1. */
  next(): number {
    this.#state = (this.#state * 48_271) % MODULUS;
    return this.#state / MODULUS;
  }

  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  pick<Item>(items: readonly Item[]): Item | undefined {
    return items[this.below(items.length)];
  }
}
