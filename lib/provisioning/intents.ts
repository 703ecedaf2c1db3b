import type { Failure, LaunchIntent } from '../cluster/formats/launches.ts';
import type { Instance } from '../cluster/instance.ts';
import { isAttachable, isTerminable } from '../cluster/instance.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { isAttached } from '../cluster/unattached.ts';
import { HOUR, MINUTE } from '../primitives/time.ts';

/** While an intent is stored, passes look for its instances whatever the settings are. */
const KEPT_FOR = HOUR;

const ATTACHED_WITHIN = 5 * MINUTE;

export interface IntentReview {
  /** Less the instances that have been attached or are gone. */
  intent: LaunchIntent;
  /**
   * An instance that ends at once, as one does whose volume has a key that we may not use, would be launched for ever.
   * So would one that we have ended, since it became neither a member nor a node.
   */
  failure: Failure | undefined;
  /** One that runs, and should have been attached by now. Nothing can scale it down, or more that are like it. */
  stuck: Instance | undefined;
}

export function reviewIntent(intent: LaunchIntent, { instances, groups }: ClusterSnapshot, now: number): IntentReview {
  const listed = instances.filter(({ launched }) => launched?.token === intent.token);
  const isOver = now >= intent.at + KEPT_FOR;
  const ids = intent.instanceIds ?? (listed.length >= intent.count || isOver ? listed.map(({ id }) => id) : undefined);
  const outside = ids?.filter((id) => !groups.some((group) => isAttached(group, id)));
  const instanceIds = outside?.filter((id) => {
    const instance = listed.find((each) => each.id === id);
    return instance ? isTerminable(instance) && !instance.detached : !isOver;
  });
  const hasDied = (each: Instance): boolean => !isTerminable(each) && !each.detached && !each.group;
  const died = listed.find((each) => outside?.includes(each.id) && hasDied(each));
  const isStuck = (each: Instance): boolean => isAttachable(each) && !each.group && now >= intent.at + ATTACHED_WITHIN;
  return {
    intent: { ...intent, instanceIds },
    failure: died && { failedAt: intent.at, cause: `${died.id} was never attached, and has ended` },
    stuck: listed.find((each) => instanceIds?.includes(each.id) && isStuck(each)),
  };
}
