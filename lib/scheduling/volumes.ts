import type { PersistentVolumeClaim } from '../cluster/scaling-data.ts';
import { Counts } from '../primitives/counts.ts';
import { type PodInfo, type SimulatedNode, suitsOne } from './filters.ts';
import type { NodeInfo } from './node-info.ts';

// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/volumebinding/binder.go
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/volumerestrictions/volume_restrictions.go
// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/nodevolumelimits/csi.go

/** The rules that a pod's volumes add: where they are, who else may use them, and how many a node can attach. */
export class Storage {
  readonly #claims: Map<string, PersistentVolumeClaim>;
  readonly #users = new Counts<PersistentVolumeClaim>();

  constructor(claims: PersistentVolumeClaim[]) {
    this.#claims = new Map(claims.map((claim) => [`${claim.namespace}/${claim.name}`, claim]));
  }

  listClaims({ namespace, volumeClaims = [] }: PodInfo): PersistentVolumeClaim[] {
    return volumeClaims.map(
      (name) =>
        this.#claims.get(`${namespace}/${name}`) ?? {
          namespace,
          name,
          places: [],
          exclusive: false,
          unmodelled: 'does not exist',
        },
    );
  }

  count(pod: PodInfo, change: 1 | -1): void {
    if (!pod.volumeClaims?.length) return;
    for (const claim of this.listClaims(pod)) if (claim.exclusive) this.#users.change(claim, change);
  }

  /** Why the pod cannot have these volumes on the node. */
  findRefusal(claims: PersistentVolumeClaim[], nodeInfo: NodeInfo): string | undefined {
    for (const claim of claims) {
      const { name, driver } = claim;
      if (!reaches(claim, nodeInfo.node)) return `the volume of ${name} is elsewhere`;
      if (this.#users.has(claim)) return `another pod has ${name} to itself`;
      if (driver && this.#overflows(driver, claims, nodeInfo)) return `${driver} can attach no more volumes`;
    }
    return undefined;
  }

  #overflows(driver: string, wanted: PersistentVolumeClaim[], { node, pods }: NodeInfo): boolean {
    const limit = node.attachLimits[driver];
    if (limit === undefined) return false;
    const isOfDriver = (claim: PersistentVolumeClaim): boolean => claim.driver === driver;
    const attached = new Set([...pods].flatMap((pod) => this.listClaims(pod)).filter(isOfDriver));
    const added = new Set(wanted.filter((claim) => isOfDriver(claim) && !attached.has(claim)));
    return added.size > 0 && attached.size + added.size > limit;
  }
}

export function reaches({ places }: PersistentVolumeClaim, node: SimulatedNode): boolean {
  return places.every((terms) => suitsOne(terms, node));
}
