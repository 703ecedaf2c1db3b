import { expect } from 'vitest';
import type { CliOptions } from '../sandbox/cli.ts';
import type { Cluster } from '../sandbox/cluster.ts';

/** Gives the cluster the rights that this CLI prints, and no others. */
export async function applyRbac(cluster: Cluster, cli: CliOptions = {}) {
  const { admin, name } = await cluster.grant(undefined, cli);
  // The front moves requests to the cluster's own namespace, but `doctor` names the real one in what it asks.
  for (const resource of ['roles', 'rolebindings']) {
    const manifest = await admin.get(`/apis/rbac.authorization.k8s.io/v1/namespaces/${name}/${resource}/${name}`);
    await admin.applyRbac([{ ...manifest, metadata: { name, namespace: 'poolkeeper' } }]);
  }
}

/** The Kubernetes rights that `doctor` says are missing. */
export async function askDoctor(cluster: Cluster) {
  const { checks } = (await cluster.cli(['doctor', '-o', 'json'])).json();
  const { status, detail, fix } = checks.find(({ check }) => check === 'rights');
  if (status !== 'failed') return [];
  expect(fix).toContain('poolkeeper rbac');
  return detail.split('may not ')[1].split(', ');
}
