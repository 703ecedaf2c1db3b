import { requesting } from '../../sandbox/pools.ts';
import type { Stage, Work } from '../stage.ts';
import { GENERAL_MAX } from './general.ts';

/** Pods that each need a node of their own. They go once they have had it. */
export function burst({ cluster, plot, pools, note, referee }: Stage): Work {
  const { admin, workloads } = cluster;
  const size = 2 + plot.below(4);
  const create = () => {
    note(`burst: ${size} pods`);
    return workloads.create('Deployment', 'burst', size, requesting({ cpu: '1500m' }));
  };
  const isServed = async () =>
    (await workloads.running('burst')).length >= size || (await pools.get('general').desired()) >= GENERAL_MAX;

  return {
    happenings: [create],
    async onCalm(tickUntil) {
      const pods = `${workloads.core}/pods?labelSelector=app=burst`;
      if (!(await tickUntil(isServed))) {
        const states = (await admin.list(pods)).map(
          ({ spec, status }) => `${status.phase} on ${spec.nodeName ?? 'no node'}`,
        );
        referee.violations.push(`the pool did not scale up for the burst, whose pods are ${states.join(', ')}`);
      }
      const apps = `/apis/apps/v1/namespaces/${cluster.name}`;
      for (const path of [`${apps}/deployments/burst`, `${apps}/replicasets?labelSelector=app=burst`, pods])
        await admin.delete(path);
    },
  };
}
