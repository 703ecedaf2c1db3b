import { PASS_INTERVAL } from '../../lib/cluster/formats/work.ts';
import { Referee } from '../faults/referee.ts';
import { STOPPED } from '../integration/fixture.ts';
import { KEYS } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import type { Deployment } from '../sandbox/lambda/deployment.ts';
import type { Machine } from '../sandbox/machines.ts';
import { guardedService, pool } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { packageOldRole } from './old-role.ts';
import { applyRbac } from './rbac.ts';
import { OLD_CLI, OLD_FUNCTIONS } from './release.ts';
import { RETIREMENT_BUDGET, type Work } from './works.ts';

export const REPLICAS = 6;

/** Has the first release begin the works, under its own RBAC and role, and stops it with its next steps queued. */
export async function beginWithOldRelease(
  cluster: Cluster,
  kinds: ((cluster: Cluster, oldCli: object) => Promise<Work>)[],
  configure: (pools: object[]) => object,
) {
  const general = await pool(cluster, 'general', 2);
  const works: Work[] = [];
  for (const kind of kinds) works.push(await kind(cluster, OLD_CLI));
  const guards = [];
  for (const machine of works.flatMap(({ guarded }) => guarded)) guards.push(await guard(cluster, machine));
  const web = await guardedService(cluster, REPLICAS);
  cluster.configure(configure([general, ...works].map(({ config }) => config)));
  await applyRbac(cluster, OLD_CLI);

  const old = await cluster.deploy({ ...OLD_FUNCTIONS, ...STOPPED });
  cluster.aws.iam.users.set(KEYS.controller.accessKeyId, await packageOldRole(cluster));
  const referee = new Referee(cluster, Date.now, RETIREMENT_BUDGET);
  for (const poller of Object.values(old.pollers)) poller.start();
  // In turn, so that a spot warning's two minutes can begin last.
  for (const work of works) {
    await work.begin?.(old, referee);
    await passUntil(cluster, old, `the old release is midway with ${work.config.name}`, work.isMidway);
  }
  // An invocation that was killed would leave its messages hidden, and a deployment kills none.
  await Promise.all(Object.values(old.pollers).map((poller) => poller.stop()));
  await old.stop();
  return { old, works, guards, web, referee };
}

/** Has the schedule queue a pass whenever the one before is done, in place of once a minute. */
export function passUntil(
  { aws }: Cluster,
  { functions, pollers }: Deployment,
  what: string,
  check: () => Promise<unknown>,
) {
  const countPasses = () => pollers.work.deliveries.filter(({ body }) => isFullPass(JSON.parse(body))).length;
  return until(
    what,
    async () => {
      const before = countPasses();
      aws.rateLimits.skip(PASS_INTERVAL);
      await functions.schedule.invoke({});
      await until('a pass has run', () => countPasses() > before);
      return check();
    },
    240_000,
  );
}

const isFullPass = ({ type, since }) => type === 'pass' && !since;

/** A Deployment of one pod, which starts on that machine and which its budget keeps there. */
async function guard({ workloads, admin }: Cluster, { id, node }: Machine) {
  const app = `guarded-${id}`;
  const preference = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }] };
  const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] };
  // The shorter its grace period, the longer a budget holds after a spot warning.
  await workloads.controller('Deployment', app, 1, {
    spec: { affinity: { nodeAffinity }, terminationGracePeriodSeconds: 1 },
  });
  const budget = await workloads.budget(app, { minAvailable: 1 });
  return {
    node,
    nodes: async () => (await workloads.running(app)).map(({ spec }) => spec.nodeName),
    lift: () => admin.patch(budget, { spec: { minAvailable: 0 } }),
  };
}
