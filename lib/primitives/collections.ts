/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function toChunks<Item>(items: readonly Item[], size: number): Item[][] {
  const count = Math.ceil(items.length / size);
  return Array.from({ length: count }, (_, index) => items.slice(index * size, (index + 1) * size));
}

export function listDistinct<Item>(items: Iterable<Item | undefined>): Item[] {
  return [...new Set(items)].filter((item) => item !== undefined);
}

/** The value under a key, which is made and stored if there is none yet. */
export function remember<Key, Value>(
  map: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  make: () => Value,
): Value {
  const known = map.get(key);
  if (known !== undefined) return known;
  const value = make();
  map.set(key, value);
  return value;
}

/** Gives one object for all values that are alike, which saves memory and lets work be remembered by identity. */
export function createInterner<Value>(): (value: Value) => Value {
  const known = new Map<string, Value>();
  return (value) => remember(known, JSON.stringify(value), () => value);
}

type Comparison<Item> = (a: Item, b: Item) => number;

/** Orders by the first key that differs, smallest first. Text is compared by code point, whatever the locale. */
export function compareBy<Item>(...keys: ((item: Item) => number | string | boolean)[]): Comparison<Item> {
  return (a, b) => {
    for (const key of keys) {
      const first = key(a);
      const second = key(b);
      if (first !== second) return first < second ? -1 : 1;
    }
    return 0;
  };
}

export function sumBy<Item>(items: Iterable<Item>, amount: (item: Item) => number): number {
  let sum = 0;
  for (const item of items) sum += amount(item);
  return sum;
}

/** The same text for values that are alike, whatever the order of their keys and whichever are undefined. */
export function toCanonical(value: unknown): string {
  const sortKeys = (_key: string, each: unknown): unknown =>
    typeof each === 'object' && each !== null && !Array.isArray(each)
      ? Object.fromEntries(Object.entries(each).sort(compareBy(([key]) => key)))
      : each;
  return JSON.stringify(value ?? null, sortKeys);
}
