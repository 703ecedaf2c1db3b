import type { Claim } from '../cluster/scaling-data.ts';
import { Counts } from './domains.ts';
import { type Site, suitsOne, type Tenant } from './filters.ts';
import type { Host } from './node-info.ts';

/** The rules that a pod's volumes add: where they are, who else may use them, and how many a node can attach. */
export class Storage {
  readonly #claims: Map<string, Claim>;
  readonly #users = new Counts<Claim>();

  constructor(claims: Claim[]) {
    this.#claims = new Map(claims.map((claim) => [`${claim.namespace}/${claim.name}`, claim]));
  }

  claimsOf({ namespace, volumeClaims = [] }: Tenant): Claim[] {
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

  count(tenant: Tenant, change: 1 | -1): void {
    if (!tenant.volumeClaims?.length) return;
    for (const claim of this.claimsOf(tenant)) if (claim.exclusive) this.#users.change(claim, change);
  }

  /** Why the pod cannot have these volumes on the host. */
  refusal(claims: Claim[], host: Host): string | undefined {
    for (const claim of claims) {
      const { name, driver } = claim;
      if (!reaches(claim, host.site)) return `the volume of ${name} is elsewhere`;
      if (this.#users.has(claim)) return `another pod has ${name} to itself`;
      if (driver && this.#overflows(driver, claims, host)) return `${driver} can attach no more volumes`;
    }
    return undefined;
  }

  #overflows(driver: string, wanted: Claim[], { site, tenants }: Host): boolean {
    const limit = site.attachLimits[driver];
    if (limit === undefined) return false;
    const ofDriver = (claim: Claim): boolean => claim.driver === driver;
    const attached = new Set([...tenants].flatMap((tenant) => this.claimsOf(tenant)).filter(ofDriver));
    const added = new Set(wanted.filter((claim) => ofDriver(claim) && !attached.has(claim)));
    return added.size > 0 && attached.size + added.size > limit;
  }
}

export function reaches({ places }: Claim, site: Site): boolean {
  return places.every((terms) => suitsOne(terms, site));
}
