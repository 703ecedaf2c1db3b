import type { ClusterConfig, PoolConfig, ScaleDown } from '../../config/schema.ts';
import { InputError } from '../../model/errors.ts';
import { countedMembers, type Group, type Member } from '../../model/group.ts';
import type { Instance } from '../../model/instance.ts';
import type { Inventory, PoolFacts } from '../../model/inventory.ts';
import { type Action, hold } from '../../model/plan.ts';
import { type PoolState, readPoolState } from '../../model/pool-state.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import type { Template } from '../../model/template.ts';
import { deriveTemplate } from './derived-template.ts';
import { learnTemplate, withDeclared } from './learned-template.ts';
import type { Machine } from './machines.ts';
import { autoscalerOf, declaredBy, isDiscoverable } from './tags.ts';
import { lastingTaints } from './taints.ts';

/** A pool that is understood, with its settings resolved and its machines counted. */
export interface Pool {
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
  /** Members without a Node that still have time to join, and those whose time is up. */
  joining: Member[];
  strays: Instance[];
  /** How many instances Auto Scaling has yet to launch. */
  missing: number;
  /** Why its size is left alone for now. What it has on the way counts all the same. */
  handsOff: Action | undefined;
  remarks: Action[];
}

export interface UnknownPool {
  name: string;
  problem: Action;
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
  if (facts.error) return { name, problem: hold('call-failed', facts.error) };
  if (facts.problem || !group || !launch) return { name, problem: hold('pool-not-understood', facts.problem) };
  const state = readPoolState(facts.state, group.name);
  if (state instanceof InputError) return { name, problem: hold('state-unreadable', state.message) };

  const { joining, strays } = membersWithoutNode(group, snapshot, now - scaling.launchTimeout);
  const isTagged =
    `kubernetes.io/cluster/${cluster.name}` in group.tags ||
    group.tags['eks:cluster-name'] === cluster.name ||
    isDiscoverable(group, cluster.name);
  if (strays.length > 0 && machines.length === 0 && !isTagged) {
    const detail = `no instance of ${group.name} is a node of ${cluster.name}, and it has neither the tag kubernetes.io/cluster/${cluster.name} nor eks:cluster-name`;
    return { name, problem: hold('pool-not-understood', detail) };
  }

  const declared = declaredBy(group);
  const seen = learnTemplate(machines, group, launch, scaling, now);
  const stored = state.learned?.definition === launch.definition ? state.learned : undefined;
  const learned = seen ? { definition: launch.definition, template: seen } : stored;
  const template = learned ? withDeclared(learned.template, declared) : deriveTemplate(launch, declared, group.zones);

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
    template: { ...template, taints: lastingTaints(template.taints, scaling) },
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
      ...facts.doubts.map((doubt) => hold('call-failed', doubt)),
    ],
  };
}

function membersWithoutNode(group: Group, snapshot: Snapshot, launchedBy: number): Pick<Pool, 'joining' | 'strays'> {
  const joined = new Set(snapshot.nodes.map(({ instanceId }) => instanceId));
  // A Node has no providerID until the cloud controller has seen it.
  const nameless = new Set(snapshot.nodes.filter(({ instanceId }) => !instanceId).map(({ name }) => name));
  const instances = new Map(snapshot.instances.map((instance) => [instance.id, instance]));
  const [joining, strays]: [Member[], Instance[]] = [[], []];
  for (const member of countedMembers(group).filter(({ id }) => !joined.has(id))) {
    const instance = instances.get(member.id);
    if (!instance || instance.launchedAt > launchedBy) joining.push(member);
    else if (!nameless.has(instance.dnsName ?? '') && !nameless.has(instance.id)) strays.push(instance);
  }
  return { joining, strays };
}

/** A key with nothing after it counts as left out. */
function withoutBlanks(given: Partial<ScaleDown>): Partial<ScaleDown> {
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}
