import { DRAIN_TAINT } from '../cluster/formats/drain-record.ts';
import type { Needs } from '../cluster/pod-requirements.ts';
import type { Claim, Inventory } from '../cluster/scaling-data.ts';
import { HOSTNAME_LABEL, labelOf, NAME_KEY } from '../cluster/selector.ts';
import { remember } from '../primitives/collections.ts';
import { CORDON, mismatch, type Site, type Tenant } from './filters.ts';
import { Shelf } from './free-capacity-index.ts';
import { Host } from './node-info.ts';
import { Topology } from './topology.ts';
import { reaches, Storage } from './volumes.ts';

/** Keys that single out one node. */
const PERSONAL_KEYS = [HOSTNAME_LABEL, NAME_KEY];

/** A cluster on which pods and nodes can be tried out, by the scheduler's rules, and every change taken back. */
export class Board {
  readonly #topology: Topology;
  readonly #storage: Storage;
  /** The node labels that some pod or volume asks about. Sites that agree on them, and on taints, share a shelf. */
  readonly #askedKeys: string[];
  readonly #shelves = new Map<string, { sample: Site; shelf: Shelf }>();
  readonly #open = new Map<Host, Shelf>();
  readonly #undo: (() => void)[] = [];
  #trials = 0;
  #ranks = 0;

  /** Takes the needs of every pod that will be put on it or tried. */
  constructor(allNeeds: Needs[], { namespaces, claims }: Pick<Inventory, 'namespaces' | 'claims'>) {
    this.#topology = new Topology(allNeeds, namespaces);
    this.#storage = new Storage(claims);
    const asked = new Set([...keysAskedBy(allNeeds, claims), ...this.#topology.keys]);
    this.#askedKeys = [...asked].filter((key) => !PERSONAL_KEYS.includes(key));
  }

  /** Adds a node with its pods. Only an `open` one is given more by `seat`. */
  add(site: Site, tenants: Tenant[], { open }: { open: boolean }): Host {
    const host = new Host(site, this.#ranks++);
    this.#countSite(site, 1);
    for (const tenant of tenants) this.#apply(tenant, host, 1);
    this.#onUndo(() => {
      for (const tenant of tenants) this.#apply(tenant, host, -1);
    });
    if (!open) return host;
    const shelf = this.#shelfFor(site);
    shelf.push(host);
    this.#open.set(host, shelf);
    this.#onUndo(() => {
      shelf.pop();
      this.#open.delete(host);
    });
    return host;
  }

  /** Has `seat` pass the node over from now on. */
  close(host: Host): void {
    const shelf = this.#open.get(host);
    this.#open.delete(host);
    shelf?.update(host, undefined);
    this.#onUndo(() => {
      if (shelf) this.#open.set(host, shelf);
      shelf?.update(host, host.free);
    });
  }

  /**
   * Takes every pod off a node and cordons it. It stays on the board, as it does in the cluster while its pods look
   * for a place: an empty domain that holds topology spread down.
   */
  vacate(host: Host): void {
    this.close(host);
    for (const tenant of [...host.tenants]) this.#count(tenant, host, -1);
    this.#countSite(host.site, -1);
    this.#countSite({ ...host.site, taints: [...host.site.taints, CORDON, { ...CORDON, key: DRAIN_TAINT }] }, 1);
  }

  place(tenant: Tenant, host: Host): void {
    this.#count(tenant, host, 1);
  }

  /** Puts the pod on the first open node that it fits. */
  seat(tenant: Tenant): Host | undefined {
    const { needs } = tenant;
    const claims = this.#storage.claimsOf(tenant);
    const topology = this.#topology.judge(tenant);
    const refusal = this.#judge(tenant, topology);
    const asksNothing = needs.nodeSelector.length + claims.length === 0 && !needs.nodeTerms;
    const isPersonal = !asksNothing && keysAskedBy([needs], claims).some((key) => PERSONAL_KEYS.includes(key));
    let first: Host | undefined;
    for (const { sample, shelf } of this.#shelves.values()) {
      if (!shelf.mayHaveRoom(needs.requests) || topology(sample, HOSTNAME_LABEL)) continue;
      if (!isPersonal && !this.welcomes(tenant, sample)) continue;
      const isLater = (host: Host): boolean => first !== undefined && host.rank > first.rank;
      const found = shelf.first(needs.requests, (host) => isLater(host) || refusal(host) === undefined);
      if (found && !isLater(found)) first = found;
    }
    if (first) this.place(tenant, first);
    return first;
  }

  /** Why the scheduler would not put the pod on this node, or undefined if it could. */
  refusal(tenant: Tenant, host: Host): string | undefined {
    return this.#judge(tenant)(host);
  }

  /** Whether the site's labels and taints suit the pod and its volumes, whatever else is on the board. */
  welcomes(tenant: Tenant, site: Site): boolean {
    return !mismatch(tenant.needs, site) && this.#storage.claimsOf(tenant).every((claim) => reaches(claim, site));
  }

  /** What the pod needs that the board knows nothing of. */
  unmodelled(tenant: Tenant): string | undefined {
    const claim = this.#storage.claimsOf(tenant).find(({ unmodelled }) => unmodelled);
    return tenant.needs.unmodelled ?? (claim && `the claim ${claim.name} ${claim.unmodelled}`);
  }

  /** Makes some changes, and takes them back unless `keep` is content with their result. */
  attempt<Result>(changes: () => Result, keep: (result: Result) => boolean = () => false): Result {
    const mark = this.#undo.length;
    this.#trials += 1;
    const result = changes();
    this.#trials -= 1;
    if (!keep(result)) for (const undo of this.#undo.splice(mark).reverse()) undo();
    if (this.#trials === 0) this.#undo.length = 0;
    return result;
  }

  #judge(tenant: Tenant, topology = this.#topology.judge(tenant)): (host: Host) => string | undefined {
    const claims = this.#storage.claimsOf(tenant);
    return (host) =>
      mismatch(tenant.needs, host.site) ??
      host.crowding(tenant) ??
      this.#storage.refusal(claims, host) ??
      topology(host.site);
  }

  #shelfFor(site: Site): Shelf {
    const taints = site.taints.filter(({ effect }) => effect !== 'PreferNoSchedule');
    const kind = JSON.stringify([site.unschedulable, taints, this.#askedKeys.map((key) => labelOf(site.labels, key))]);
    return remember(this.#shelves, kind, () => ({ sample: site, shelf: new Shelf() })).shelf;
  }

  #countSite(site: Site, change: 1 | -1): void {
    this.#topology.countSite(site, change);
    this.#onUndo(() => this.#topology.countSite(site, opposite(change)));
  }

  #count(tenant: Tenant, host: Host, change: 1 | -1): void {
    this.#apply(tenant, host, change);
    this.#onUndo(() => this.#apply(tenant, host, opposite(change)));
  }

  #apply(tenant: Tenant, host: Host, change: 1 | -1): void {
    host.count(tenant, change);
    this.#topology.countTenant(tenant, host.site, change);
    this.#storage.count(tenant, change);
    this.#open.get(host)?.update(host, host.free);
  }

  #onUndo(undo: () => void): void {
    if (this.#trials > 0) this.#undo.push(undo);
  }
}

function opposite(change: 1 | -1): 1 | -1 {
  return change === 1 ? -1 : 1;
}

function keysAskedBy(allNeeds: Needs[], claims: Claim[]): string[] {
  const selectors = [
    ...allNeeds.flatMap(({ nodeSelector, nodeTerms = [] }) => [nodeSelector, ...nodeTerms]),
    ...claims.flatMap(({ places }) => places.flat()),
  ];
  return selectors.flatMap((selector) => selector.map(({ key }) => key));
}
