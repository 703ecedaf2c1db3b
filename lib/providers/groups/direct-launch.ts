import { createHash } from 'node:crypto';
import type { Aws } from '../../aws/account.ts';
import { describeInstanceTypes } from '../../aws/instance-types.ts';
import { launchInstances, MAX_LAUNCHED } from '../../aws/launches.ts';
import type { Group } from '../../cluster/group.ts';
import { MEBIBYTE } from '../../cluster/quantity.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import type { HeldLease } from '../../controllers/lease.ts';
import type { LaunchRequest, Resize } from '../../planner/actions.ts';
import { sumBy } from '../../primitives/collections.ts';
import { toMessage } from '../../primitives/errors.ts';
import type { LaunchAnswer, LaunchAttempt } from '../../provisioning/launch-errors.ts';
import { explainShortfall } from '../../provisioning/launch-errors.ts';

/** One call after another, since each changes the group. Only a shortage lets the other zones have their turn. */
export async function launchDirectly(
  { aws }: Cluster,
  lease: HeldLease,
  group: Group,
  requests: LaunchRequest[],
  { from, to, weight, since }: Resize & { weight: number; since: number },
): Promise<LaunchAttempt[]> {
  const attempts: LaunchAttempt[] = [];
  for (const { zone, count } of requests.flatMap(splitRequest)) {
    const size = from + sumBy(attempts, ({ added }) => added);
    const capacity = Math.min(count * weight, to - size);
    if (capacity <= 0 || attempts.some((each) => each.error && (each.zone === zone || each.error.kind !== 'shortage')))
      continue;
    // If an answer is lost and the group does not show the launch yet, the next pass comes to the same token.
    const token = createHash('sha256')
      .update(JSON.stringify([group.name, group.createdAt, since, size, zone, capacity]))
      .digest('hex');
    try {
      const answer = await lease.write((held) => launchInstances(held, { group: group.name, zone, capacity, token }));
      const added = await weighLaunched(aws, group, answer);
      const error = added < capacity ? explainShortfall(answer) : undefined;
      attempts.push({ zone, count: answer.instances.length, added, error });
    } catch (error) {
      attempts.push({ zone, count: 0, added: 0, error: { kind: 'call', cause: toMessage(error) } });
    }
  }
  return attempts;
}

export function splitRequest({ count, ...offering }: LaunchRequest): LaunchRequest[] {
  return Array.from({ length: Math.ceil(count / MAX_LAUNCHED) }, (_, index) => ({
    ...offering,
    count: Math.min(MAX_LAUNCHED, count - index * MAX_LAUNCHED),
  }));
}

async function weighLaunched(aws: Aws, { weighting = {} }: Group, { instances }: LaunchAnswer): Promise<number> {
  const names = instances.map(({ type }) => type);
  if (typeof weighting === 'object') return sumBy(names, (name) => weighting[name] ?? 1);
  const types = await describeInstanceTypes(aws, names);
  return sumBy(names, (name) => {
    const { cpu = 0, memory = 0 } = types.find((type) => type.name === name)?.hardware ?? {};
    return weighting === 'vcpu' ? cpu / 1000 : memory / MEBIBYTE;
  });
}
