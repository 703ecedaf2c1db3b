import { describeClusterState } from '../../aws/eks.ts';
import type { ReadFailure } from '../../cluster/read-failure.ts';
import { describeShift } from '../../cluster/zonal-shifts.ts';
import { heedsZonalShifts } from '../../config/features.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { observeInstanceStatus } from '../../controllers/observe/instance-status.ts';
import { observeZonalShifts } from '../../controllers/observe/zonal-shifts.ts';
import { listNodes } from '../../kube/nodes.ts';
import { type Finding, fail, pass, warn } from './check.ts';

export async function judgeStatusChecks(cluster: Cluster): Promise<Finding[]> {
  const status = await observeInstanceStatus(cluster, await listNodes(cluster.kube));
  if (!status) return [];
  return [status.failure ? judgeFailure(status.failure, cluster) : pass('they can be read')];
}

export async function judgeZonalShifts(cluster: Cluster): Promise<Finding[]> {
  const { config, aws } = cluster;
  if (!heedsZonalShifts(config)) return [];
  const reading = await observeZonalShifts(cluster, () => describeClusterState(aws, config.name));
  if (!reading) return [pass('it is not enabled on the cluster, so only "pause zone" shifts a zone away')];
  const { shifts = [], failure } = reading;
  return [failure ? judgeFailure(failure, cluster) : pass(shifts.map(describeShift).join('; ') || 'none is applied')];
}

function judgeFailure({ message, isDenied }: ReadFailure, { config }: Cluster): Finding {
  if (!isDenied) return fail(message, 'Try again. Functions in a VPC need a route to that service too.');
  return warn(
    message,
    config.roleArn ? "Deploy this cluster's member stack again." : 'Run this with credentials that may make that call.',
  );
}
