import { test as base } from 'vitest';
import { openAccount } from '../../lib/aws/account.ts';
import { Kube } from '../../lib/kube/client.ts';
import { Connection } from '../../lib/kube/connection.ts';
import { createEksCredentials, toServer } from '../../lib/kube/eks-credentials.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Sandbox } from '../sandbox/sandbox.ts';

export const test = base.extend<{ sandbox: Sandbox; cluster: Cluster; other: Cluster }>({
  sandbox: [
    // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
    async ({}, use) => {
      const sandbox = await Sandbox.start();
      await use(sandbox);
      await sandbox.stop();
    },
    { scope: 'worker' },
  ],
  cluster: ({ sandbox, task }, use) => withCluster(sandbox, task, use),
  other: ({ sandbox, task }, use) => withCluster(sandbox, task, use),
});

async function withCluster(sandbox: Sandbox, task, use: (cluster: Cluster) => Promise<void>) {
  const cluster = await sandbox.cluster();
  await use(cluster);
  if (task.result?.state === 'fail')
    console.log(`The functions' last output in "${task.name}":\n${cluster.output().slice(-15).join('\n')}`);
  await cluster.stop();
}

export const LOAD_BALANCER_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';
const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';

/** Which of the marks of a drain a Node carries. */
export function marksOf({ metadata, spec }) {
  const taints = (spec.taints ?? []).map(({ key }) => key);
  const marks = {
    cordon: spec.unschedulable,
    taint: taints.includes('poolkeeper.dev/draining'),
    'load-balancers': LOAD_BALANCER_LABEL in metadata.labels,
    'out-of-service': taints.includes(OUT_OF_SERVICE),
    label: 'poolkeeper.dev/drain' in metadata.labels,
  };
  return Object.keys(marks).filter((name) => marks[name]);
}

export const DRAIN_MARKS = ['cordon', 'taint', 'load-balancers', 'label'];

export const isEviction = ({ path }) => path.endsWith('/eviction');
export const isPatch = ({ method }) => method === 'PATCH';
export const isDelete = ({ method }) => method === 'DELETE';
export const isAction = (name: string) => (call) => call.action === name;
/** Deploys with no queue polled, so that the test delivers each batch itself. */
export const STOPPED = { pollers: { interruption: 0, work: 0 } };

export const OUTAGE = { status: 500, body: 'The sandbox injected this fault' };

/** Has the API server give an empty list of Nodes. Returns the function that ends that. */
export function listNoNodes({ kube }: Cluster) {
  return kube.inject(({ path }) => path === '/api/v1/nodes', { status: 200, body: '{"items":[],"metadata":{}}' });
}

/** The product's own client, for tests of what it reads and writes. */
export function connect(cluster: Cluster) {
  return new Kube(new Connection(credentialsFor(cluster)), new AbortController().signal);
}

export const credentialsFor = ({ name, kube }: Cluster) => ({
  ...createEksCredentials(openAccount({}), name),
  findServer: async () => toServer({ endpoint: kube.url, ca: kube.ca }),
});
