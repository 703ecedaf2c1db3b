import type { ClusterConfig, PoolConfig, ScaleDown } from '../../config/schema.ts';
import { InputError } from '../../model/errors.ts';
import { countedMembers, type Group } from '../../model/group.ts';
import type { Inventory, PoolFacts } from '../../model/inventory.ts';
import { type Action, hold } from '../../model/plan.ts';
import { type PoolState, readPoolState } from '../../model/pool-state.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import type { Template } from '../../model/template.ts';
import type { Machine } from './machines.ts';
import { membersWithoutNode, type Nodeless } from './members.ts';
import { autoscalerOf, declaredBy, isDiscoverable } from './tags.ts';
import { nextNodeOf } from './template.ts';

/** A pool that is understood, with its settings resolved and its machines counted. */
export interface Pool extends Nodeless {
  name: string;
  group: Group;
  min: number;
  max: number;
  priority: number;
  spare: number;
  overProvision: number;
  scaleDown: ScaleDown;
  template: Template;
  /** The template to keep for when the pool has no nodes. */
  learned: PoolState['learned'];
  state: PoolState;
  failure: PoolFacts['failure'];
  machines: Machine[];
  /** How many instances Auto Scaling has yet to launch. */
  missing: number;
  /** Why its size is left alone for now. What it has on the way counts all the same. */
  handsOff: Action | undefined;
  remarks: Action[];
}

export interface UnknownPool {
  name: string;
  problem: Action;
  /** When it asked for nodes that may still be on their way. */
  growingSince?: number | undefined;
}

export function resolvePool(
  facts: PoolFacts,
  machines: Machine[],
  { snapshot, inventory, cluster }: { snapshot: Snapshot; inventory: Inventory; cluster: ClusterConfig },
  now: number,
): Pool | UnknownPool {
  const { name, launch, failure } = facts;
  const { scaling } = cluster;
  const group = snapshot.groups.find((each) => each.name === facts.group);
  const state = readPoolState(facts.state, facts.group ?? name);
  if (state instanceof InputError) return { name, problem: hold('state-unreadable', state.message) };
  if (facts.error) {
    const isShort = machines.filter(({ condition }) => condition === 'usable').length < (group?.desired ?? 0);
    const growingSince = isShort && now < (state.grewAt ?? 0) + scaling.launchTimeout ? state.grewAt : undefined;
    return { name, problem: hold('call-failed', facts.error), growingSince };
  }
  if (facts.problem || !group || !launch) return { name, problem: hold('pool-not-understood', facts.problem) };

  const { joining, strays } = membersWithoutNode(group, snapshot, now - scaling.launchTimeout, state.grewAt);
  const isTagged =
    `kubernetes.io/cluster/${cluster.name}` in group.tags ||
    group.tags['eks:cluster-name'] === cluster.name ||
    isDiscoverable(group, cluster.name);
  if (strays.length > 0 && machines.length === 0 && !isTagged) {
    const detail = `no instance of ${group.name} is a node of ${cluster.name}, and it has neither the tag kubernetes.io/cluster/${cluster.name} nor eks:cluster-name`;
    return { name, problem: hold('pool-not-understood', detail) };
  }

  const declared = declaredBy(group);
  const { template, learned, belied } = nextNodeOf({ group, launch, machines, state }, scaling, now);

  const listed: Partial<PoolConfig> = cluster.pools.find((pool) => pool.name === name) ?? {};
  const within = (size: number): number => Math.min(Math.max(size, group.min), group.max);
  const autoscaler = autoscalerOf(group, cluster.name, inventory.autoscalers);
  const rival = autoscaler && hold('cluster-autoscaler', autoscaler.name);
  const observesRival = rival && cluster.mode === 'observe';
  return {
    name,
    group,
    min: within(listed.min ?? group.min),
    max: within(listed.max ?? group.max),
    priority: listed.priority ?? 0,
    spare: listed.spare ?? 0,
    overProvision: listed.overProvision ?? 0,
    scaleDown: {
      ...scaling.scaleDown,
      ...declared.options,
      ...withoutBlanks(listed.scaleDown ?? {}),
      enabled: scaling.scaleDown.enabled && listed.scaleDown?.enabled !== false,
    },
    template,
    learned,
    state,
    failure,
    machines,
    joining,
    strays,
    missing: Math.max(0, group.desired - countedMembers(group).length),
    handsOff: (observesRival ? undefined : rival) ?? (facts.busy ? hold('pool-busy', facts.busy) : undefined),
    remarks: [
      ...(observesRival ? [rival] : []),
      ...declared.ignored.map((tag) => hold('tag-ignored', tag)),
      ...belied.map((key) => hold('tag-ignored', `no node has the label ${key}`)),
      ...facts.doubts.map((doubt) => hold('call-failed', doubt)),
    ],
  };
}

/** A key with nothing after it counts as left out. */
function withoutBlanks(given: Partial<ScaleDown>): Partial<ScaleDown> {
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}
