import pMap from 'p-map';
import { type Aws, resolveRegion } from '../aws/account.ts';
import { listClusters } from '../aws/eks.ts';
import type { Instance } from '../cluster/instance.ts';
import { findAccountId, parseClusterName } from '../config/cluster-id.ts';
import type { ClusterConfig, ClusterSettings, Config, Selector } from '../config/schema.ts';
import { listNamedGroups, listSettings, toSelectedCluster } from '../config/settings.ts';
import { groupBy, remember } from '../primitives/collections.ts';
import { type ClientCache, type Cluster, toAccountKey } from './client-cache.ts';

/** One region of one account. */
export interface Place {
  aws: Aws;
  /** Known only where a role says it. */
  account: string | undefined;
  findCluster(instance: Instance): Promise<Cluster | undefined>;
}

/** The place of one cluster, for work that is already known to be about it. */
export function toPlace(cluster: Cluster): Place {
  return {
    aws: cluster.aws,
    account: findAccountId(cluster.config),
    findCluster: async (instance) => (owns(cluster.config, instance) ? cluster : undefined),
  };
}

/** By its tags or, failing those, by its group. */
export function owns(cluster: ClusterConfig, { clusters, group = '' }: Instance): boolean {
  return clusters.length > 0 ? clusters.includes(cluster.name) : listNamedGroups(cluster).includes(group);
}

/**
 * The clusters that a configuration covers, for one run. A cluster's own entry comes before any selector, and an
 * earlier entry before a later one.
 */
export class ClusterRegistry {
  readonly #opened = new Map<string, Cluster>();

  constructor(
    readonly config: Config,
    private readonly clients: ClientCache,
    private readonly signal: AbortSignal,
  ) {}

  get selectors(): Selector[] {
    return this.config.selectors;
  }

  get settings(): ClusterSettings[] {
    return listSettings(this.config);
  }

  get opened(): Cluster[] {
    return [...this.#opened.values()];
  }

  /** The account and region of the deployment itself. */
  openHome(): Aws {
    return this.clients.openAws({}, this.signal);
  }

  /** The cluster with this id, or the only one with this name. */
  async findByName(wanted: string): Promise<Cluster | undefined> {
    const [only, ...others] = this.config.clusters.filter(({ name }) => name === wanted);
    return (await this.find(wanted)) ?? (only && others.length === 0 ? this.find(only.id) : undefined);
  }

  listNamed(): Cluster[] {
    return this.config.clusters.map((cluster) => this.#open(cluster));
  }

  listPlaces(): Place[] {
    return [...groupBy(listSettings(this.config), toAccountKey)].flatMap(([key, [first]]) => {
      const isHere = (settings: ClusterSettings): boolean => toAccountKey(settings) === key;
      const findCluster = async (instance: Instance): Promise<Cluster | undefined> => {
        const named = this.config.clusters.find((cluster) => isHere(cluster) && owns(cluster, instance));
        return named
          ? this.#openUnlessRepeated(named)
          : this.#findSelected(this.selectors.filter(isHere), instance.clusters);
      };
      return first
        ? [{ aws: this.clients.openAws(first, this.signal), account: findAccountId(first), findCluster }]
        : [];
    });
  }

  /** The cluster with this id, if the configuration still covers it. */
  async find(id: string): Promise<Cluster | undefined> {
    const named = this.config.clusters.find((cluster) => cluster.id === id);
    if (named) return this.#openUnlessRepeated(named);
    const name = parseClusterName(id);
    return this.#findSelected(
      this.selectors.filter((selector) => toSelectedCluster(selector, name).id === id),
      [name],
    );
  }

  /** One cluster whose tags cannot be read does not hide the others. */
  async listSelectedBy(selector: Selector, onError: (error: unknown) => void): Promise<Cluster[]> {
    const names = await listClusters(this.clients.openAws(selector, this.signal));
    const found = await pMap(names, (name) => this.#findSelected([selector], [name]).catch(onError), {
      concurrency: 5,
    });
    return found.flatMap((cluster) => cluster ?? []);
  }

  async #findSelected(selectors: Selector[], names: string[]): Promise<Cluster | undefined> {
    for (const selector of selectors) {
      for (const name of names) {
        if (await this.#selects(selector, name)) return this.#open(toSelectedCluster(selector, name));
      }
    }
    return undefined;
  }

  async #selects(selector: Selector, name: string): Promise<boolean> {
    const { tags } = await this.clients.identify(selector, name);
    const matches = (each: Selector): boolean =>
      Object.entries(each.selector).every(([key, value]) => tags[key] === value);
    if (!matches(selector)) return false;
    const namesakes = this.config.clusters.filter((cluster) => cluster.name === name);
    const earlier = this.selectors.slice(0, this.selectors.indexOf(selector)).filter(matches);
    return !(await this.#sharesPlace(selector, [...namesakes, ...earlier], name));
  }

  async #openUnlessRepeated(cluster: ClusterConfig): Promise<Cluster | undefined> {
    const { clusters } = this.config;
    const earlier = clusters.slice(0, clusters.indexOf(cluster)).filter(({ name }) => name === cluster.name);
    return (await this.#sharesPlace(cluster, earlier, cluster.name)) ? undefined : this.#open(cluster);
  }

  /** Two entries can mean one place in different words, since region and role may be left out. */
  async #sharesPlace(own: ClusterSettings, others: ClusterSettings[], name: string): Promise<boolean> {
    const findRegion = (each: ClusterSettings): Promise<string> =>
      resolveRegion(this.clients.openAws(each, this.signal));
    const findAccount = async (each: ClusterSettings): Promise<string | undefined> =>
      findAccountId(each) ?? (await this.clients.identify(each, name)).account;
    for (const other of others) {
      if ((await findRegion(own)) !== (await findRegion(other))) continue;
      if (own.roleArn === other.roleArn || (await findAccount(own)) === (await findAccount(other))) return true;
    }
    return false;
  }

  #open(cluster: ClusterConfig): Cluster {
    return remember(this.#opened, cluster.id, () => this.clients.open(cluster, this.signal));
  }
}
