import { type LabelSelector, type Labels, type Requirement, selects } from '../cluster/selector.ts';
import { compareBy, remember, sumBy } from '../primitives/collections.ts';

interface Filed<Item> {
  selector: LabelSelector;
  item: Item;
}

/** Finds the items whose selectors match some labels, without trying each. */
export class SelectorIndex<Item> {
  readonly #byLabel = new Map<string, Filed<Item>[]>();
  readonly #unfiled: Filed<Item>[] = [];

  add(selector: LabelSelector, item: Item): void {
    const countFiled = (requirement: Requirement): number =>
      sumBy(this.#listBuckets(requirement), ({ length }) => length);
    const [rarest] = selector.filter(({ operator }) => operator === 'In').sort(compareBy(countFiled));
    for (const bucket of rarest ? this.#listBuckets(rarest) : [this.#unfiled]) bucket.push({ selector, item });
  }

  findMatching(labels: Labels): Item[] {
    const filed = Object.entries(labels).flatMap(([key, value]) => this.#byLabel.get(`${key}=${value}`) ?? []);
    return [...filed, ...this.#unfiled].filter(({ selector }) => selects(selector, labels)).map(({ item }) => item);
  }

  #listBuckets({ key, values }: Requirement): Filed<Item>[][] {
    return [...new Set(values)].map((value) => remember(this.#byLabel, `${key}=${value}`, () => []));
  }
}
