import { type LabelSelector, type Labels, type Requirement, selects } from '../cluster/selector.ts';
import { by, remember, sumOf } from '../primitives/collections.ts';

interface Filed<Item> {
  selector: LabelSelector;
  item: Item;
}

/** Finds the items whose selectors match some labels, without trying each. */
export class SelectorIndex<Item> {
  readonly #byLabel = new Map<string, Filed<Item>[]>();
  readonly #unfiled: Filed<Item>[] = [];

  add(selector: LabelSelector, item: Item): void {
    const crowd = (requirement: Requirement): number => sumOf(this.#drawers(requirement), ({ length }) => length);
    const [rarest] = selector.filter(({ operator }) => operator === 'In').sort(by(crowd));
    for (const drawer of rarest ? this.#drawers(rarest) : [this.#unfiled]) drawer.push({ selector, item });
  }

  matching(labels: Labels): Item[] {
    const filed = Object.entries(labels).flatMap(([key, value]) => this.#byLabel.get(`${key}=${value}`) ?? []);
    return [...filed, ...this.#unfiled].filter(({ selector }) => selects(selector, labels)).map(({ item }) => item);
  }

  #drawers({ key, values }: Requirement): Filed<Item>[][] {
    return [...new Set(values)].map((value) => remember(this.#byLabel, `${key}=${value}`, () => []));
  }
}
