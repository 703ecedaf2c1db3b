// A flexible type is launched outside its group and then attached. Its intent and its tags lead to it in between.

import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { describeInstances } from '../../aws/ec2.ts';
import { createFleet } from '../../aws/launches.ts';
import { toClusterTag } from '../../aws/tags.ts';
import { chooseSubnets } from '../../aws/zones.ts';
import type { LaunchIntent } from '../../cluster/formats/launches.ts';
import type { Group } from '../../cluster/group.ts';
import { isAttachable, LAUNCH_TAGS, toDetachedTag } from '../../cluster/instance.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import type { ClusterConfig } from '../../config/schema.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import type { HeldLease } from '../../controllers/lease.ts';
import { saveIntents } from '../../controllers/record/state.ts';
import type { LaunchRequest } from '../../planner/actions.ts';
import { toMessage } from '../../primitives/errors.ts';
import type { LaunchAttempt } from '../../provisioning/launch-errors.ts';
import { explainShortfall } from '../../provisioning/launch-errors.ts';
import { attachToGroup } from './attach.ts';
import { splitRequest } from './direct-launch.ts';

const FLEETS_AT_ONCE = 10;
const MAX_INTENTS = 100;

export async function launchFlexible(
  cluster: Cluster,
  lease: HeldLease,
  pool: ScalablePool,
  requests: LaunchRequest[],
  now: number,
): Promise<LaunchAttempt[]> {
  const [first] = requests;
  if (!first) return [];
  const { group } = pool;
  let intents: LaunchIntent[];
  try {
    intents = await draftIntents(cluster, pool, requests, now);
    lease.check();
    await saveIntents(cluster.kube, intents, now);
  } catch (error) {
    return [{ ...first, count: 0, added: 0, error: { kind: 'refusal', cause: toMessage(error) } }];
  }

  const sent = await pMap(intents, (intent) => sendIntent(cluster, lease, group, intent), {
    concurrency: FLEETS_AT_ONCE,
  });
  // The next pass does whatever of this fails. Few instances are running this soon.
  const attached = await attachRunning(
    cluster,
    lease,
    group,
    sent.flatMap(({ intent }) => intent.instanceIds ?? []),
  ).catch((): string[] => []);
  const answered = sent.map(({ intent }) => ({
    ...intent,
    instanceIds: intent.instanceIds?.filter((id) => !attached.includes(id)),
  }));
  await saveIntents(cluster.kube, answered, now).catch(() => undefined);
  return sent.map(({ attempt }) => attempt);
}

/** Makes the intent's call, for the first time or again, and returns it with the instances that EC2 has named. */
export async function sendIntent(
  { config }: Cluster,
  lease: HeldLease,
  group: Group,
  intent: LaunchIntent,
): Promise<{ intent: LaunchIntent; attempt: LaunchAttempt }> {
  const { instanceType, zone, capacityType } = intent;
  const maxPrice = capacityType === 'spot' ? group.recipe?.spotMaxPrice : undefined;
  try {
    const answer = await lease.write((aws) => createFleet(aws, intent, listTags(config, group, intent), maxPrice));
    const count = answer.instances.length;
    const error = count < intent.count ? explainShortfall(answer) : undefined;
    return {
      intent: { ...intent, instanceIds: answer.instances.map(({ id }) => id) },
      attempt: { instanceType, zone, count, added: count, error },
    };
  } catch (error) {
    return {
      intent,
      attempt: { instanceType, zone, count: 0, added: 0, error: { kind: 'call', cause: toMessage(error) } },
    };
  }
}

async function draftIntents(
  { aws }: Cluster,
  { group, scaling: { launch, state } }: ScalablePool,
  requests: LaunchRequest[],
  at: number,
): Promise<LaunchIntent[]> {
  const room = MAX_INTENTS - (state.intents?.length ?? 0);
  if (room <= 0) throw new Error(`${MAX_INTENTS} launches are still unfinished`);
  const { subnets: ids = [] } = group.recipe ?? {};
  const subnets = await chooseSubnets(aws, ids);
  const [source = ''] = launch.sources;
  const capacityType = launch.capacityType === 'spot' ? 'spot' : 'on-demand';
  return requests
    .flatMap(splitRequest)
    .slice(0, room)
    .map(({ instanceType = '', zone, count }) => {
      const subnet = subnets.get(zone);
      // EC2 would launch in the default VPC.
      if (!subnet && ids.length > 0) throw new Error(`${group.name} has no subnet in ${zone}`);
      return { token: randomUUID(), at, group: group.name, instanceType, zone, count, source, subnet, capacityType };
    });
}

async function attachRunning(cluster: Cluster, lease: HeldLease, group: Group, launched: string[]): Promise<string[]> {
  const ids = (await describeInstances(cluster.aws, launched)).filter(isAttachable).map(({ id }) => id);
  const failures = await attachToGroup(cluster, lease, group.name, ids);
  return ids.filter((id) => !failures.has(id));
}

/** The group passes its tags on only when an instance is attached, which is after its boot may have read them. */
function listTags(
  config: ClusterConfig,
  { name, tags, propagated = [] }: Group,
  { token }: LaunchIntent,
): Record<string, string> {
  const inherited = Object.entries(tags).filter(([key]) => propagated.includes(key) && !key.startsWith('aws:'));
  return {
    ...Object.fromEntries(inherited),
    [toClusterTag(config.name)]: 'owned',
    [LAUNCH_TAGS.by]: toDetachedTag(config),
    [LAUNCH_TAGS.group]: name,
    [LAUNCH_TAGS.token]: token,
  };
}
