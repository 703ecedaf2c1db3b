import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { DUMMY_KEYS } from '../sandbox/aws/moto.ts';
import { runCli } from '../sandbox/cli.ts';
import { startControlPlane } from '../sandbox/kube/control-plane.ts';
import { Processes } from '../sandbox/processes.ts';
import { requirePrograms } from '../sandbox/programs.ts';
import { cpuSeconds } from './figures.ts';

const PODS_PER_NODE = 10;
export const PODS = '/api/v1/namespaces/default/pods';
const LOOK_EVERY = 50;
const SLOW = 'slow';

export type Arena = Awaited<ReturnType<typeof startArena>>;
export const podsOf = (node: string) => Array.from({ length: PODS_PER_NODE }, (_, index) => `${node}-${index}`);

/** An API server with nothing around it: no controllers, and pods with no grace period, which an eviction removes at once. */
export async function startArena(clusters: string[]) {
  const processes = new Processes();
  const { admin, webhook, kubeconfig, certificate, etcd } = await startControlPlane(requirePrograms(), processes, {
    controllers: false,
  });
  const input = 'version: 1\nmode: enforce\nclusters: [{ name: any }]';
  await admin.applyRbac((await runCli(['rbac', '--config', '-', '-o', 'json'], { input })).json().items);
  webhook.secrets.set(DUMMY_KEYS.accessKeyId, DUMMY_KEYS.secretAccessKey);
  for (const name of clusters) webhook.clusters.set(name, 'poolkeeper');

  async function addNode(graceSeconds: number) {
    const id = `i-${randomBytes(9).toString('hex').slice(1)}`;
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    await admin.create('/api/v1/nodes', {
      metadata: { name: id, labels: { 'kubernetes.io/hostname': id } },
      spec: { providerID: `aws:///zone/${id}` },
      status,
    });
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'web', uid: 'web', controller: true }];
    for (const [index, name] of podsOf(id).entries()) {
      const terminationGracePeriodSeconds = index === 0 ? graceSeconds : 0;
      const labels = terminationGracePeriodSeconds > 0 ? { [SLOW]: 'true' } : undefined;
      const spec = { nodeName: id, terminationGracePeriodSeconds, containers: [{ name: 'app', image: 'app' }] };
      await admin.create(PODS, { metadata: { name, labels, ownerReferences }, spec });
      await admin.patch(`${PODS}/${name}/status`, { status: { ...status, phase: 'Running' } });
    }
    return id;
  }

  /** Until then a listing also reads past every deleted pod, which would slow each contestant more than the last. */
  async function compact() {
    const { resourceVersion: revision } = (await admin.get('/api/v1/nodes')).metadata;
    const body = JSON.stringify({ revision, physical: true });
    const answer = await fetch(`${etcd}/v3/kv/compaction`, { method: 'POST', body });
    if (!answer.ok) throw new Error(`etcd did not compact: ${await answer.text()}`);
  }

  async function secondsUntilNone(listing: string, start: number) {
    while ((await admin.list(listing)).length > 0) await sleep(LOOK_EVERY);
    return (performance.now() - start) / 1000;
  }

  return {
    admin,
    kubeconfig,
    folder: processes.folder,
    server: { url: admin.url, ca: certificate.cert },
    /** Replaces the nodes, and returns the new ones' names, which are their instances' ids. One pod of each has the grace period. */
    async fill(count: number, graceSeconds = 0) {
      await admin.delete('/api/v1/nodes');
      await compact();
      return pMap(Array.from({ length: count }), () => addNode(graceSeconds), { concurrency: 20 });
    },
    /** Does as the kubelets would for the pods that have a grace period, until none is left. */
    async stopSlowPods() {
      const listSlow = () => admin.list(`${PODS}?labelSelector=${SLOW}`);
      for (let pods = await listSlow(); pods.length > 0; pods = await listSlow()) {
        const stopped = pods.filter(({ metadata }) => Date.parse(metadata.deletionTimestamp) <= Date.now());
        const remove = ({ metadata }) => admin.delete(`${PODS}/${metadata.name}`, { gracePeriodSeconds: 0 });
        await Promise.all([pMap(stopped, remove, { concurrency: 20 }), sleep(1000)]);
      }
    },
    /** The seconds from now until every node is cordoned, and until every pod is gone, with what that cost the servers. */
    async time(drain: () => Promise<unknown>) {
      const [start, usedBefore] = [performance.now(), cpuSeconds(processes.pids)];
      const [cordoned, gone] = await Promise.all([
        secondsUntilNone('/api/v1/nodes?limit=1&fieldSelector=spec.unschedulable=false', start),
        secondsUntilNone(`${PODS}?limit=1`, start),
        drain(),
      ]);
      return { cordoned, gone, serverCpu: cpuSeconds(processes.pids) - usedBefore };
    },
    async stop() {
      webhook.server.close().closeAllConnections();
      await processes.stop();
    },
  };
}
