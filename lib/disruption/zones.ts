import type { ClusterState } from '../cluster/cluster-state.ts';
import { decrementsGroup } from '../cluster/formats/drain-record.ts';
import type { Group } from '../cluster/group.ts';
import { listCountedMembers } from '../cluster/group.ts';
import type { StateNode } from '../cluster/state-node.ts';
import type { Interruptions } from '../config/schema.ts';
import { findPolicy, isOurHook } from '../interruption/policy.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { groupBy, remember } from '../primitives/collections.ts';
import { Counts } from '../primitives/counts.ts';
import { findRules, identifyGroup } from '../providers/kinds.ts';

/**
 * Whether a removal that leaves the group's zones uneven would cost a busy node. AZRebalance then ends one of its own
 * choice, and only a hook of ours, or that of a managed node group, drains it first.
 * https://docs.aws.amazon.com/autoscaling/ec2/userguide/ec2-auto-scaling-availability-zone-balanced.html
 */
export function rebalancesUndrained(group: Group, settings: Interruptions): boolean {
  const isHooked = group.hooks.some(({ name, transition }) => transition === 'terminate' && isOurHook(name, settings));
  const drains = ['drain', 'replace'].includes(findPolicy('terminate-hook', settings));
  return group.rebalancesZones === true && !findRules(identifyGroup(group)).drainsItself && !(isHooked && drains);
}

type GroupMember = Pick<StateNode, 'group' | 'member'>;

/** Counts the removals from each zone of such groups, and lets through those that make no group more uneven. */
export class ZoneBalance {
  readonly #going = new Map<Group, Counts<string>>();

  constructor(private readonly state: Pick<ClusterState, 'nodes' | 'config'>) {
    for (const stateNode of state.nodes)
      if (decrementsGroup(stateNode.record) && stateNode.member?.lifecycle === 'InService') this.take(stateNode);
  }

  /** For a removal that begins now. Drains end in any order, so it cannot count on those in other zones. */
  findBlocker(stateNode: GroupMember): Blocker | undefined {
    return this.#judge(stateNode, false);
  }

  /** For one that begins once those before it have ended. */
  findLastingBlocker(stateNode: GroupMember): Blocker | undefined {
    return this.#judge(stateNode, true);
  }

  take({ group, member }: GroupMember): void {
    if (group) remember(this.#going, group, () => new Counts<string>()).change(member?.zone ?? '', 1);
  }

  #judge({ group, member }: GroupMember, haveEnded: boolean): Blocker | undefined {
    const zone = member?.zone;
    if (!group || zone === undefined || !rebalancesUndrained(group, this.state.config.interruptions)) return undefined;
    const members = groupBy(listCountedMembers(group), (each) => each.zone);
    const countPresent = (each: string): number => members.get(each)?.length ?? 0;
    const countStaying = (each: string): number => countPresent(each) - (this.#going.get(group)?.count(each) ?? 0);
    const most = Math.max(...group.zones.map(haveEnded ? countStaying : countPresent));
    const isEven = countStaying(zone) - 1 >= Math.min(most - 1, ...group.zones.map(countStaying));
    // Auto Scaling empties a zone that the group has left anyway.
    if (isEven || !group.zones.includes(zone)) return undefined;
    return hold('zones-uneven', `${zone} would have ${countStaying(zone) - 1}, and another zone ${most}`);
  }
}
