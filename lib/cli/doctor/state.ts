import type { Cluster } from '../../controllers/client-cache.ts';
import { summarizeState } from '../../controllers/observe/stored.ts';
import { ignoreStatus } from '../../kube/errors.ts';
import { readState } from '../../kube/state.ts';
import { measureState, STATE_LIMIT } from '../../kube/state-size.ts';
import { FIXES } from '../../planner/fixes.ts';
import { observeGroups } from '../../providers/groups/find.ts';
import type { Finding } from './check.ts';
import { fail, pass } from './check.ts';

export async function judgeState(cluster: Cluster): Promise<Finding[]> {
  const [data = {}, groups] = await Promise.all([ignoreStatus([403], readState(cluster.kube)), observeGroups(cluster)]);
  const { unreadable, isFull } = summarizeState(data, groups, cluster.config);
  const size = `${Math.ceil(measureState(data) / 1024)} of ${STATE_LIMIT / 1024} KiB`;
  const findings = [
    ...unreadable.map((cause) => fail(cause, 'Run "poolkeeper resume --all", or upgrade if the format is newer.')),
    ...(isFull ? [fail(`it holds ${size}`, `${FIXES['state-full']}.`)] : []),
  ];
  return findings.length > 0 ? findings : [pass(size)];
}
