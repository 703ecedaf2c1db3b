import type { HostPort } from '../cluster/pod-requirements.ts';
import { addTo, type Resources, shortage } from '../cluster/resources.ts';
import type { Site, Tenant } from './filters.ts';

/** A site and the pods on it. */
export class Host {
  readonly free: Resources;
  readonly tenants = new Set<Tenant>();

  constructor(
    readonly site: Site,
    /** Of the hosts that a pod fits, it is given the one with the lowest rank. */
    readonly rank: number,
  ) {
    this.free = { ...site.allocatable };
  }

  count(tenant: Tenant, change: 1 | -1): void {
    if (change === 1) this.tenants.add(tenant);
    else this.tenants.delete(tenant);
    addTo(this.free, tenant.needs.requests, -change);
  }

  /** Why the pods that are here leave no room for this one. */
  crowding({ needs }: Tenant): string | undefined {
    const short = shortage(needs.requests, this.free);
    if (short) return short === 'pods' ? 'no more pods are allowed' : `there is too little ${short}`;
    const taken = needs.hostPorts.find((wanted) =>
      [...this.tenants].some((other) => other.needs.hostPorts.some((held) => clash(wanted, held))),
    );
    return taken && `the host port ${taken.port} is taken`;
  }
}

function clash(a: HostPort, b: HostPort): boolean {
  return a.port === b.port && a.protocol === b.protocol && (!a.address || !b.address || a.address === b.address);
}
