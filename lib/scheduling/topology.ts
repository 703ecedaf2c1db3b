import type { PodRequirements, PodTerm, Spread } from '../cluster/pod-requirements.ts';
import type { Namespace } from '../cluster/scaling-data.ts';
import { getLabel, type Labels, selects } from '../cluster/selector.ts';
import { remember } from '../primitives/collections.ts';
import { Domains, Tally } from './domains.ts';
import { findUntoleratedTaint, type PodInfo, type SimulatedNode, suitsAffinity } from './filters.ts';
import { SelectorIndex } from './selector-index.ts';

// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/podtopologyspread/filtering.go
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/interpodaffinity/filtering.go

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
  readonly #rules = new Map<PodRequirements, Rules>();
  readonly #domains = new Map<string, Domains>();
  readonly #watches = new Map<string, Watch>();
  readonly #index = new SelectorIndex<Watch>();
  readonly #watching = new Map<string, Map<Labels, Watch[]>>();

  /** Takes the requirements of every pod that will ever be counted or tried, since counts cannot be made up later. */
  constructor(allRequirements: Iterable<PodRequirements>, namespaces: Namespace[]) {
    this.#namespaces = new Map(namespaces.map(({ name, labels }) => [name, labels]));
    for (const requirements of allRequirements) {
      if (requirements.spread.length + requirements.affinity.length + requirements.antiAffinity.length > 0)
        this.#register(requirements);
    }
  }

  /** The node labels that some rule divides the cluster by. */
  get keys(): string[] {
    return [...this.#watches.values()].map(({ tally }) => tally.domains.key);
  }

  countNode(node: SimulatedNode, change: 1 | -1): void {
    for (const domains of this.#domains.values()) domains.count(node, change);
  }

  countPod(pod: PodInfo, node: SimulatedNode, change: 1 | -1): void {
    if (this.#watches.size === 0) return;
    for (const { tally, countsLeaving } of this.#listWatches(pod)) {
      if (countsLeaving || pod.goneBy === undefined) tally.count(node, change);
    }
    for (const { shunners } of this.#rules.get(pod.requirements)?.antiAffinity ?? []) shunners?.count(node, change);
  }

  /** Says why the pod may not go to a node, by the rules over any key but `except`, until the next pod is counted. */
  judge(pod: PodInfo): (node: SimulatedNode, except?: string) => string | undefined {
    const { spread = [], affinity = [], antiAffinity = [] } = this.#rules.get(pod.requirements) ?? {};
    const matched = this.#listWatches(pod);
    if (!this.#rules.has(pod.requirements) && matched.length === 0) return () => undefined;
    const ceilings = spread.map(({ tally, maxSkew, minDomains }) => {
      const itself = matched.some((watch) => watch.tally === tally) ? 1 : 0;
      return { tally, most: (tally.domains.size < minDomains ? 0 : tally.least) + maxSkew - itself };
    });
    // Pods that want to be with their own kind have to start somewhere.
    const isFirst = affinity.every((watch) => watch.tally.isEmpty && matched.includes(watch));
    const shunned = [...antiAffinity.map(({ tally }) => tally), ...matched.flatMap(({ shunners }) => shunners ?? [])];

    return (node, except) => {
      const applies = ({ domains }: Tally): boolean => domains.key !== except;
      const skewed = ceilings.find(
        ({ tally, most }) => applies(tally) && (tally.countAround(node) ?? Number.POSITIVE_INFINITY) > most,
      );
      if (skewed) return `topology spread over ${skewed.tally.domains.key} forbids it`;
      const lonely = affinity.find(
        ({ tally }) => applies(tally) && (tally.countAround(node) ?? -1) < (isFirst ? 0 : 1),
      );
      if (lonely) return `pod affinity over ${lonely.tally.domains.key} is not met`;
      const crowded = shunned.find((tally) => applies(tally) && tally.countAround(node));
      return crowded && `pod anti-affinity over ${crowded.domains.key} forbids it`;
    };
  }

  #register(requirements: PodRequirements): void {
    const coverAll = ({ topologyKey }: PodTerm): [string, Domains] => [topologyKey, new Domains(topologyKey)];
    this.#rules.set(requirements, {
      spread: requirements.spread.map((spread) => ({
        ...spread,
        ...this.#watch('spread', [spread.term], this.#findSpreadDomains(requirements, spread)),
      })),
      affinity: requirements.affinity.map((term) => this.#watch('affinity', requirements.affinity, coverAll(term))),
      antiAffinity: requirements.antiAffinity.map((term) => this.#watch('anti-affinity', [term], coverAll(term))),
    });
  }

  #findSpreadDomains(requirements: PodRequirements, { term, honorsAffinity, honorsTaints }: Spread): [string, Domains] {
    const keys = requirements.spread.map((each) => each.term.topologyKey);
    const takesPart = (node: SimulatedNode): boolean =>
      keys.every((key) => getLabel(node.labels, key) !== undefined) &&
      (!honorsAffinity || suitsAffinity(requirements, node)) &&
      !(honorsTaints && findUntoleratedTaint(requirements, node));
    const affinity = honorsAffinity && [requirements.nodeSelector, requirements.nodeTerms];
    const id = JSON.stringify([term.topologyKey, keys, affinity, honorsTaints && requirements.tolerations]);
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

  #listWatches({ namespace, labels }: PodInfo): Watch[] {
    const known = this.#watching.get(namespace)?.get(labels);
    if (known) return known;
    const covers = ({ namespaces, namespaceSelector }: PodTerm): boolean =>
      namespaces.includes(namespace) ||
      (namespaceSelector !== undefined && selects(namespaceSelector, this.#namespaces.get(namespace) ?? {}));
    const watches = this.#index.findMatching(labels).filter(({ terms }) => terms.every(covers));
    remember(this.#watching, namespace, () => new Map()).set(labels, watches);
    return watches;
  }
}
