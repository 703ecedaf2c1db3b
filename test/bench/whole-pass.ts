import { gzipSync } from 'node:zlib';
import { toChunks } from '../../lib/primitives/collections.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import type { World } from '../unit/world.ts';
import { apiNodeOf, apiPodOf, groupsAnswer, instancesAnswer } from './api-objects.ts';
import { peakMegabytes } from './figures.ts';

/** Has the fronts answer the large listings from memory, which the sandbox would take many minutes to fill. */
function serve({ kube, aws }: Cluster, { snapshot: { nodes, pods, groups } }: World) {
  let bytes = 0;
  for (const [path, objects] of [
    ['/api/v1/nodes', nodes.map(apiNodeOf)],
    ['/api/v1/pods', pods.map(apiPodOf)],
  ] as const) {
    toChunks<object>(objects, 500).forEach((items, page, pages) => {
      const body = JSON.stringify({
        items,
        metadata: { continue: page + 1 < pages.length ? String(page + 1) : undefined },
      });
      bytes += body.length;
      const isPage = (call) =>
        call.path === path && !call.query.has('labelSelector') && Number(call.query.get('continue')) === page;
      kube.inject(isPage, { status: 200, headers: { 'content-encoding': 'gzip' }, body: gzipSync(body, { level: 1 }) });
    });
  }
  aws.inject(({ action }) => action === 'DescribeAutoScalingGroups', groupsAnswer(groups));
  const ids = groups.flatMap(({ members }) => members.map(({ id }) => id));
  for (const some of toChunks(ids, 200))
    aws.inject(({ input }) => input['Filter.1.Value.1'] === some[0], instancesAnswer(some));
  return bytes;
}

/** Runs the built reconcile function, from a cold start, over three passes in observe mode. Linux only. */
export async function measureWholePass(world: World) {
  const sandbox = await Sandbox.start();
  try {
    const cluster = await sandbox.cluster();
    const bytes = serve(cluster, world);
    const pools = world.snapshot.groups.map(({ name }) => ({ name, autoScalingGroup: name }));
    cluster.configure({ mode: 'observe', scaling: true, pools });
    const deployment = await cluster.deploy({ pollers: { interruption: 0, work: 0 } });
    const rows = [];
    for (let pass = 1; pass <= 3; pass += 1) {
      await deployment.send(
        { version: 1, type: 'pass', cluster: cluster.name, time: new Date() },
        deployment.queues.work,
      );
      const start = performance.now();
      await deployment.pollers.work.pollOnce();
      const [failure] = deployment.logs({ status: 'failed' });
      if (failure || deployment.logs({ action: 'grow' }).length < pass)
        throw new Error(`The pass did not scale up: ${failure?.detail}`);
      rows.push({
        pass,
        'MB listed': Math.round(bytes / 1e6),
        ms: Math.round(performance.now() - start),
        'peak MB': peakMegabytes(deployment.functions.reconcile.pids[0]),
      });
    }
    await deployment.stop();
    cluster.kube.stop();
    cluster.aws.stop();
    return rows;
  } finally {
    await sandbox.stop();
  }
}
