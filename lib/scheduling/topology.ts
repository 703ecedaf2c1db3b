import type { Needs, PodTerm, Spread } from '../cluster/pod-requirements.ts';
import type { Namespace } from '../cluster/scaling-data.ts';
import { type Labels, labelOf, selects } from '../cluster/selector.ts';
import { remember } from '../primitives/collections.ts';
import { Domains, Tally } from './domains.ts';
import { type Site, suitsAffinity, type Tenant, untoleratedTaint } from './filters.ts';
import { SelectorIndex } from './selector-index.ts';

/** A tally of the pods that match all of some terms. */
interface Watch {
  terms: PodTerm[];
  tally: Tally;
  /** Spread leaves out the pods that are being deleted, and affinity does not. */
  countsLeaving: boolean;
  /** For anti-affinity, which binds both ways: where the pods are that shun the matching ones. */
  shunners?: Tally;
}

interface Rules {
  spread: (Spread & Watch)[];
  affinity: Watch[];
  antiAffinity: Watch[];
}

/** The rules that tie a pod's place to other pods': topology spread, affinity and anti-affinity. */
export class Topology {
  readonly #namespaces: Map<string, Labels>;
  readonly #rules = new Map<Needs, Rules>();
  readonly #domains = new Map<string, Domains>();
  readonly #watches = new Map<string, Watch>();
  readonly #index = new SelectorIndex<Watch>();
  readonly #watching = new Map<string, Map<Labels, Watch[]>>();

  /** Takes the needs of every pod that will ever be counted or tried, since counts cannot be made up later. */
  constructor(allNeeds: Iterable<Needs>, namespaces: Namespace[]) {
    this.#namespaces = new Map(namespaces.map(({ name, labels }) => [name, labels]));
    for (const needs of allNeeds) {
      if (needs.spread.length + needs.affinity.length + needs.antiAffinity.length > 0) this.#register(needs);
    }
  }

  /** The node labels that some rule divides the cluster by. */
  get keys(): string[] {
    return [...this.#watches.values()].map(({ tally }) => tally.domains.key);
  }

  countSite(site: Site, change: 1 | -1): void {
    for (const domains of this.#domains.values()) domains.count(site, change);
  }

  countTenant(tenant: Tenant, site: Site, change: 1 | -1): void {
    if (this.#watches.size === 0) return;
    for (const { tally, countsLeaving } of this.#watchesOf(tenant)) {
      if (countsLeaving || tenant.goneBy === undefined) tally.count(site, change);
    }
    for (const { shunners } of this.#rules.get(tenant.needs)?.antiAffinity ?? []) shunners?.count(site, change);
  }

  /** Says why the pod may not go to a site, by the rules over any key but `except`, until the next pod is counted. */
  judge(tenant: Tenant): (site: Site, except?: string) => string | undefined {
    const { spread = [], affinity = [], antiAffinity = [] } = this.#rules.get(tenant.needs) ?? {};
    const matched = this.#watchesOf(tenant);
    if (!this.#rules.has(tenant.needs) && matched.length === 0) return () => undefined;
    const ceilings = spread.map(({ tally, maxSkew, minDomains }) => {
      const itself = matched.some((watch) => watch.tally === tally) ? 1 : 0;
      return { tally, most: (tally.domains.size < minDomains ? 0 : tally.least) + maxSkew - itself };
    });
    // Pods that want to be with their own kind have to start somewhere.
    const isFirst = affinity.every((watch) => watch.tally.isEmpty && matched.includes(watch));
    const shunned = [...antiAffinity.map(({ tally }) => tally), ...matched.flatMap(({ shunners }) => shunners ?? [])];

    return (site, except) => {
      const applies = ({ domains }: Tally): boolean => domains.key !== except;
      const skewed = ceilings.find(
        ({ tally, most }) => applies(tally) && (tally.around(site) ?? Number.POSITIVE_INFINITY) > most,
      );
      if (skewed) return `topology spread over ${skewed.tally.domains.key} forbids it`;
      const lonely = affinity.find(({ tally }) => applies(tally) && (tally.around(site) ?? -1) < (isFirst ? 0 : 1));
      if (lonely) return `pod affinity over ${lonely.tally.domains.key} is not met`;
      const crowded = shunned.find((tally) => applies(tally) && tally.around(site));
      return crowded && `pod anti-affinity over ${crowded.domains.key} forbids it`;
    };
  }

  #register(needs: Needs): void {
    const everywhere = ({ topologyKey }: PodTerm): [string, Domains] => [topologyKey, new Domains(topologyKey)];
    this.#rules.set(needs, {
      spread: needs.spread.map((spread) => ({
        ...spread,
        ...this.#watch('spread', [spread.term], this.#spreadDomains(needs, spread)),
      })),
      affinity: needs.affinity.map((term) => this.#watch('affinity', needs.affinity, everywhere(term))),
      antiAffinity: needs.antiAffinity.map((term) => this.#watch('anti-affinity', [term], everywhere(term))),
    });
  }

  #spreadDomains(needs: Needs, { term, honorsAffinity, honorsTaints }: Spread): [string, Domains] {
    const keys = needs.spread.map((each) => each.term.topologyKey);
    const takesPart = (site: Site): boolean =>
      keys.every((key) => labelOf(site.labels, key) !== undefined) &&
      (!honorsAffinity || suitsAffinity(needs, site)) &&
      !(honorsTaints && untoleratedTaint(needs, site));
    const affinity = honorsAffinity && [needs.nodeSelector, needs.nodeTerms];
    const id = JSON.stringify([term.topologyKey, keys, affinity, honorsTaints && needs.tolerations]);
    return [id, remember(this.#domains, id, () => new Domains(term.topologyKey, takesPart))];
  }

  #watch(rule: 'spread' | 'affinity' | 'anti-affinity', terms: PodTerm[], [id, domains]: [string, Domains]): Watch {
    return remember(this.#watches, JSON.stringify([rule, terms, id]), () => {
      const shunners = rule === 'anti-affinity' ? new Tally(domains) : undefined;
      const watch = { terms, tally: new Tally(domains), countsLeaving: rule !== 'spread', shunners };
      const selectors = terms.flatMap(({ selector }) => (selector ? [selector] : []));
      if (selectors.length === terms.length) this.#index.add(selectors.flat(), watch);
      return watch;
    });
  }

  #watchesOf({ namespace, labels }: Tenant): Watch[] {
    const known = this.#watching.get(namespace)?.get(labels);
    if (known) return known;
    const covers = ({ namespaces, namespaceSelector }: PodTerm): boolean =>
      namespaces.includes(namespace) ||
      (namespaceSelector !== undefined && selects(namespaceSelector, this.#namespaces.get(namespace) ?? {}));
    const watches = this.#index.matching(labels).filter(({ terms }) => terms.every(covers));
    remember(this.#watching, namespace, () => new Map()).set(labels, watches);
    return watches;
  }
}
