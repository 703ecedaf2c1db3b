import type { PodRequirements, PodTerm, Spread } from '../cluster/pod-requirements.ts';
import type { Namespace } from '../cluster/scaling-data.ts';
import { HOSTNAME_LABEL, type Labels, selects } from '../cluster/selector.ts';
import { remember } from '../primitives/collections.ts';
import { Domains, Tally } from './domains.ts';
import { findUntoleratedTaint, getNodeLabel, type PodInfo, type SimulatedNode, suitsAffinity } from './filters.ts';
import { SelectorIndex } from './selector-index.ts';

// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/podtopologyspread/filtering.go
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/interpodaffinity/filtering.go

/** A tally of the pods that match all of some terms. */
interface Watch {
  id: number;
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

/** What the rules say of one pod, until the next is counted. */
export interface Judgement {
  /** Why it may not go to the node, by the rules over any key but `except`. */
  findRefusal(node: SimulatedNode, except?: string): string | undefined;
  /**
   * How many of its kind a node may have. While that is the same, a node that has refused the pod does so whatever is
   * added to the cluster. Undefined if there is no such number.
   */
  hostLimit: number | undefined;
}

const UNCONSTRAINED: Judgement = { findRefusal: () => undefined, hostLimit: 0 };

/** The rules that tie a pod's place to other pods': topology spread, affinity and anti-affinity. */
export class Topology {
  readonly #namespaces: Map<string, Labels>;
  readonly #rules = new Map<PodRequirements, Rules>();
  readonly #domains = new Map<string, Domains>();
  readonly #watches = new Map<string, Watch>();
  readonly #index = new SelectorIndex<Watch>();
  readonly #watchLists = new Map<string, Watch[]>();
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

  /** The same value for all pods that the same rules select, whatever other labels they have. */
  identify(pod: PodInfo): object {
    return this.#listWatches(pod);
  }

  /** The same text for all requirements with the same rules, which is empty for those with none. */
  identifyRules(requirements: PodRequirements): string {
    const { spread = [], affinity = [], antiAffinity = [] } = this.#rules.get(requirements) ?? {};
    return [...spread, ...affinity, ...antiAffinity].map(({ id }) => id).join();
  }

  /** Whether the pod has a rule, or another pod's rule selects it. */
  concerns(pod: PodInfo): boolean {
    return this.#rules.has(pod.requirements) || this.#listWatches(pod).length > 0;
  }

  judge(pod: PodInfo): Judgement {
    const rules = this.#rules.get(pod.requirements);
    const matched = this.#listWatches(pod);
    if (!rules && matched.length === 0) return UNCONSTRAINED;
    const { spread = [], affinity = [], antiAffinity = [] } = rules ?? {};
    const ceilings = spread.map(({ tally, maxSkew, minDomains }) => {
      const itself = matched.some((watch) => watch.tally === tally) ? 1 : 0;
      return { tally, most: (tally.domains.size < minDomains ? 0 : tally.least) + maxSkew - itself };
    });
    // Pods that want to be with their own kind have to start somewhere.
    const isFirst = affinity.every((watch) => watch.tally.isEmpty && matched.includes(watch));

    const findRefusal: Judgement['findRefusal'] = (node, except) => {
      for (const { tally, most } of ceilings) {
        if (tally.domains.key !== except && (tally.countAround(node) ?? Number.POSITIVE_INFINITY) > most)
          return `topology spread over ${tally.domains.key} forbids it`;
      }
      for (const { tally } of affinity) {
        if (tally.domains.key !== except && (tally.countAround(node) ?? -1) < (isFirst ? 0 : 1))
          return `pod affinity over ${tally.domains.key} is not met`;
      }
      const isCrowded = (tally: Tally | undefined): boolean =>
        tally !== undefined && tally.domains.key !== except && Boolean(tally.countAround(node));
      const crowded =
        antiAffinity.find(({ tally }) => isCrowded(tally)) ?? matched.find(({ shunners }) => isCrowded(shunners));
      return crowded && `pod anti-affinity over ${crowded.tally.domains.key} forbids it`;
    };
    const [ofHosts, another] = ceilings.filter(isOverHosts);
    return { findRefusal, hostLimit: another || affinity.some(isOverHosts) ? undefined : (ofHosts?.most ?? 0) };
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
      keys.every((key) => getNodeLabel(node, key) !== undefined) &&
      (!honorsAffinity || suitsAffinity(requirements, node)) &&
      !(honorsTaints && findUntoleratedTaint(requirements, node));
    const affinity = honorsAffinity && [requirements.nodeSelector, requirements.nodeTerms];
    const id = JSON.stringify([term.topologyKey, keys, affinity, honorsTaints && requirements.tolerations]);
    return [id, remember(this.#domains, id, () => new Domains(term.topologyKey, takesPart))];
  }

  #watch(rule: 'spread' | 'affinity' | 'anti-affinity', terms: PodTerm[], [id, domains]: [string, Domains]): Watch {
    return remember(this.#watches, JSON.stringify([rule, terms, id]), () => {
      const shunners = rule === 'anti-affinity' ? new Tally(domains) : undefined;
      const watch = {
        id: this.#watches.size,
        terms,
        tally: new Tally(domains),
        countsLeaving: rule !== 'spread',
        shunners,
      };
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
    const matching = this.#index.findMatching(labels).filter(({ terms }) => terms.every(covers));
    const watches = remember(this.#watchLists, matching.map(({ id }) => id).join(), () => matching);
    remember(this.#watching, namespace, () => new Map()).set(labels, watches);
    return watches;
  }
}

function isOverHosts({ tally }: Pick<Watch, 'tally'>): boolean {
  return tally.domains.key === HOSTNAME_LABEL;
}
