/** Counts by key. A key whose count is zero is not kept. */
export class Counts<Key> extends Map<Key, number> {
  count(key: Key): number {
    return this.get(key) ?? 0;
  }

  change(key: Key, by: number): number {
    const count = this.count(key) + by;
    if (count === 0) this.delete(key);
    else this.set(key, count);
    return count;
  }
}
