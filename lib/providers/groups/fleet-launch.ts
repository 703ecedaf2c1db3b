// A flexible type is launched outside its group and then attached. Its intent and its tags lead to it in between.

import pMap from 'p-map';
import { createFleet, isLastingRefusal } from '../../aws/launches.ts';
import type { LaunchIntent } from '../../cluster/formats/launches.ts';
import type { Group } from '../../cluster/group.ts';
import type { ScalablePool } from '../../cluster/node-pool.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import type { HeldLease } from '../../controllers/lease.ts';
import { saveIntents } from '../../controllers/record/state.ts';
import type { LaunchRequest } from '../../planner/actions.ts';
import { InputError, toMessage } from '../../primitives/errors.ts';
import type { LaunchAttempt } from '../../provisioning/launch-errors.ts';
import { explainShortfall } from '../../provisioning/launch-errors.ts';
import { attachToGroup } from './attach.ts';
import { draftIntents, listTags } from './fleet-requests.ts';

const FLEETS_AT_ONCE = 10;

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
    await saveIntents(lease.kube, intents, now);
  } catch (error) {
    const kind = error instanceof InputError || isLastingRefusal(error) ? 'refusal' : 'call';
    return [{ ...first, count: 0, added: 0, error: { kind, cause: toMessage(error) } }];
  }

  const sent = await pMap(intents, (intent) => sendIntent(cluster, lease, group, intent), {
    concurrency: FLEETS_AT_ONCE,
  });
  // The next pass does whatever of this fails. Few instances are running this soon.
  const launched = sent.flatMap(({ intent }) => intent.instanceIds ?? []);
  const attachments = await attachToGroup(cluster, lease, group.name, launched).catch(() => undefined);
  const answered = sent.map(({ intent }) => ({
    ...intent,
    instanceIds: intent.instanceIds?.filter((id) => !attachments?.attached.includes(id)),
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
