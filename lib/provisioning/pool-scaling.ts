import { pauseOn } from '../cluster/formats/pause.ts';
import { type PoolState, readPoolState } from '../cluster/formats/pool-state.ts';
import { type Awake, readAwake } from '../cluster/formats/signals.ts';
import { countedMembers, type Group } from '../cluster/group.ts';
import { autoscalerOf, declaredBy, isTaggedFor } from '../cluster/group-tags.ts';
import { countVanished, findHealthGate, findJoinedUpTo } from '../cluster/health.ts';
import type { Launch } from '../cluster/launch.ts';
import type { Template } from '../cluster/node-template.ts';
import type { ObservedPool, ScalingData } from '../cluster/scaling-data.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { membersWithoutNode, type Nodeless } from '../cluster/unregistered.ts';
import type { ClusterConfig, PoolConfig, Roll, ScaleDown, Steering } from '../config/schema.ts';
import { allowsRetirement, isSteered } from '../config/settings.ts';
import { type Action, hold } from '../planner/plan.ts';
import { InputError } from '../primitives/errors.ts';
import { ceilingOf } from '../signals/ceiling.ts';
import { nextNodeOf } from './templates/template.ts';

/** A pool that is understood, with its settings resolved and its machines counted. */
export interface Pool extends Nodeless {
  name: string;
  group: Group;
  launch: Launch;
  roll: Roll | undefined;
  steering: Steering | undefined;
  budget: PoolConfig['budget'];
  /** The most nodes that an open window allows. */
  ceiling: number | undefined;
  /** What it was like before that. */
  awake: Awake | undefined;
  /** Its minimum and maximum when no window, pin or roll moves them. */
  bounds: { min: number; max: number };
  /** It grows for pending pods. */
  isSized: boolean;
  /** It is not sized, steered or in a roll, so its launches are not our concern. */
  isIdle: boolean;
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
  failure: ObservedPool['failure'];
  stateNodes: StateNode[];
  /** How many instances Auto Scaling has yet to launch. */
  missing: number;
  /** Why its size is left alone for now. What it has on the way counts all the same. */
  handsOff: Action | undefined;
  /** Why nothing is removed from it: too many of its nodes have failed or vanished, or AWS may be replacing them. */
  removalBlocker: Action | undefined;
  joinedUpTo: PoolState['joinedUpTo'];
  remarks: Action[];
}

export interface UnknownPool {
  name: string;
  problem: Action;
  /** When it asked for nodes that may still be on their way. */
  scalingUpSince?: number | undefined;
}

export function resolvePool(
  facts: ObservedPool,
  stateNodes: StateNode[],
  { snapshot, scalingData, cluster }: { snapshot: ClusterSnapshot; scalingData: ScalingData; cluster: ClusterConfig },
  now: number,
): Pool | UnknownPool {
  const { name, launch, failure } = facts;
  const { scaling } = cluster;
  const group = snapshot.groups.find((each) => each.name === facts.group);
  const state = readPoolState(facts.state, facts.group ?? name);
  if (state instanceof InputError) return { name, problem: hold('state-unreadable', state.message) };
  if (facts.error) {
    const isShort = stateNodes.filter(({ condition }) => condition === 'usable').length < (group?.desired ?? 0);
    const scalingUpSince =
      isShort && now < (state.scaledUpAt ?? 0) + scaling.launchTimeout ? state.scaledUpAt : undefined;
    return { name, problem: hold('call-failed', facts.error), scalingUpSince };
  }
  if (facts.problem || !group || !launch) return { name, problem: hold('pool-not-understood', facts.problem) };

  const { joining, unregistered } = membersWithoutNode(group, snapshot, now - scaling.launchTimeout, state.scaledUpAt);
  if (unregistered.length > 0 && stateNodes.length === 0 && !isTaggedFor(group, cluster.name)) {
    const detail = `no instance of ${group.name} is a node of ${cluster.name}, and it has neither the tag kubernetes.io/cluster/${cluster.name} nor eks:cluster-name`;
    return { name, problem: hold('pool-not-understood', detail) };
  }

  const awake = readAwake(group);
  if (awake instanceof InputError) return { name, problem: hold('state-unreadable', awake.message) };
  if (awake && awake.owner !== cluster.owner)
    return { name, problem: hold('pool-not-understood', `the deployment ${awake.owner} holds it under a ceiling`) };

  // An instance from a warm pool is older than its time to join.
  const young = new Set(group.hasWarmPool ? [] : joining.map(({ id }) => id));
  const nodeless = [...unregistered, ...snapshot.instances.filter(({ id }) => young.has(id))];
  const declared = declaredBy(group);
  const { template, learned, belied } = nextNodeOf({ group, launch, stateNodes, state }, scaling, now);

  const listed: Partial<PoolConfig> = cluster.pools.find((pool) => pool.name === name) ?? {};
  const autoscaler = autoscalerOf(group, cluster.name, scalingData.autoscalers);
  const steering = listed.behavior && isSteered(listed) ? { ...listed, behavior: listed.behavior } : undefined;
  const rival = autoscaler && (steering || !facts.unsized) ? hold('cluster-autoscaler', autoscaler.name) : undefined;
  const roll = listed.roll?.enabled && allowsRetirement(cluster) ? listed.roll : undefined;
  const observesRival = rival && (cluster.mode === 'observe' || roll !== undefined);
  const isOnlyRolled = rival && roll && cluster.mode !== 'observe';
  const isSized = scaling.enabled && !facts.unsized && !isOnlyRolled;
  const isLed = isSized || (steering !== undefined && steering.mode !== 'observe' && !isOnlyRolled);
  const sizing = isLed ? listed : {};
  const ceiling = ceilingOf(sizing, now);
  return {
    name,
    group,
    launch,
    roll,
    steering: isOnlyRolled ? undefined : steering,
    budget: listed.budget,
    ceiling,
    awake,
    bounds: boundsOf(group, listed),
    isSized,
    isIdle: !isLed && !(roll && state.roll),
    ...limitsOf(group, sizing, ceiling, roll && state.roll?.base),
    priority: sizing.priority ?? 0,
    spare: sizing.spare ?? 0,
    overProvision: sizing.overProvision ?? 0,
    scaleDown: {
      ...scaling.scaleDown,
      ...declared.options,
      ...withoutBlanks(listed.scaleDown ?? {}),
      enabled: isLed && scaling.scaleDown.enabled && listed.scaleDown?.enabled !== false,
    },
    template,
    learned,
    state,
    failure,
    stateNodes,
    joining,
    unregistered,
    missing: Math.max(0, group.desired - countedMembers(group).length),
    handsOff:
      pauseOn(snapshot.pauses, { pool: name }) ??
      (observesRival ? undefined : rival) ??
      (facts.busy ? hold('pool-busy', facts.busy) : undefined),
    removalBlocker:
      findHealthGate(stateNodes, countVanished(nodeless, state, snapshot.nodes.length === 0, scaling, now), scaling) ??
      (facts.refreshError ? hold('call-failed', facts.refreshError) : undefined),
    joinedUpTo: findJoinedUpTo(stateNodes, nodeless, state),
    remarks: [
      ...(observesRival ? [rival] : []),
      ...declared.ignored.map((tag) => hold('tag-ignored', tag)),
      ...belied.map((key) => hold('tag-ignored', `no node has the label ${key}`)),
      ...facts.doubts.map((doubt) => hold('call-failed', doubt)),
    ],
  };
}

function boundsOf(group: Group, { min = 0, max = group.max }: Partial<PoolConfig>): Pool['bounds'] {
  const within = (size: number): number => Math.min(Math.max(size, group.min), group.max);
  return { min: within(min), max: within(max) };
}

/** A pin takes the place of the configured bounds, and a ceiling overrules even the group's. */
function limitsOf(
  group: Group,
  listed: Partial<PoolConfig>,
  ceiling = Number.POSITIVE_INFINITY,
  rollBase = 0,
): Pool['bounds'] {
  const pin = listed.mode === 'observe' ? undefined : listed.pin;
  const { min, max } = boundsOf(group, { min: pin ?? Math.max(listed.min ?? 0, rollBase), max: pin ?? listed.max });
  return { min: Math.min(min, ceiling), max: Math.min(max, ceiling) };
}

/** A key with nothing after it counts as left out. */
function withoutBlanks(given: Partial<ScaleDown>): Partial<ScaleDown> {
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
}
