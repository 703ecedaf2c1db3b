import { findAwake } from '../cluster/awake.ts';
import type { ClusterState } from '../cluster/cluster-state.ts';
import { findPause } from '../cluster/formats/pause.ts';
import { type PoolState, readPoolState } from '../cluster/formats/pool-state.ts';
import { countUnfilled, findMember, type Group, listCountedMembers, sumWeights } from '../cluster/group.ts';
import { findAutoscaler, isTaggedFor, readDeclared } from '../cluster/group-tags.ts';
import { countVanished, findHealthGate, findJoinedUpTo } from '../cluster/health.ts';
import type { NodePool } from '../cluster/node-pool.ts';
import type { FindPrice } from '../cluster/prices.ts';
import type { Resources } from '../cluster/resources.ts';
import type { ObservedPool, ScalingData } from '../cluster/scaling-data.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { weighNodes } from '../cluster/state-node.ts';
import { findNodelessMembers } from '../cluster/unregistered.ts';
import { findShift } from '../cluster/zonal-shifts.ts';
import type { ClusterConfig } from '../config/schema.ts';
import type { Blocker } from '../planner/blocker.ts';
import { hold } from '../planner/blocker.ts';
import { InputError } from '../primitives/errors.ts';
import { reviewLaunches } from './backoff.ts';
import { describeNextNodes, predictWeight } from './next-nodes.ts';
import { listOfferings } from './offerings.ts';
import { resolveSettings } from './pool-settings.ts';
import { closeShifted, LAST_RESORT_PENALTY, listUnavoided } from './shifted-zones.ts';
import { predictFlexibleNodes } from './templates/flexible.ts';
import { predictNextNode } from './templates/template.ts';
import { canLaunchDirectly, describeShortage, findFleetBlocker, listShortages } from './unavailable-offerings.ts';

type ScalingPart = Pick<NodePool, 'offerings' | 'scaling' | 'scalingFailure'>;

export interface ScalingInputs extends Pick<ClusterState, 'sleep' | 'zonalShifts' | 'findDisruptionPause'> {
  snapshot: ClusterSnapshot;
  scalingData: ScalingData;
  config: ClusterConfig;
  /** Those of the whole cluster. */
  nodes: StateNode[];
  /** When the oldest pending pod was made. */
  podsWaitingSince: number | undefined;
  findPrice: FindPrice;
  usualAttachLimits: Resources;
  now: number;
}

/** How a pool is scaled, given what was read of it, or why it cannot be. */
export function resolveScaling(pool: NodePool, observed: ObservedPool, inputs: ScalingInputs): ScalingPart {
  const { snapshot, scalingData, config, podsWaitingSince, findPrice, usualAttachLimits, now } = inputs;
  const { scaling } = config;
  const { name, group, nodes } = pool;
  const { launch, failure } = observed;

  const state = readPoolState(observed.state, observed.group ?? name);
  if (state instanceof InputError) return fail(hold('state-unreadable', state.message));
  if (observed.error) {
    const isShort = weighNodes(nodes.filter(({ condition }) => condition === 'usable')) < (group?.desired ?? 0);
    const isRecent = now < (state.scaledUpAt ?? 0) + scaling.launchTimeout;
    return fail(hold('call-failed', observed.error), isShort && isRecent ? state.scaledUpAt : undefined);
  }
  if (observed.problem || !group || !launch) return fail(hold('pool-not-understood', observed.problem));

  const { joining, unregistered } = findNodelessMembers(group, snapshot, now - scaling.launchTimeout, state.scaledUpAt);
  if (unregistered.length > 0 && nodes.length === 0 && !isTaggedFor(group, config.name)) {
    const detail = `no instance of ${group.name} is a node of ${config.name}, and it has neither the tag kubernetes.io/cluster/${config.name} nor eks:cluster-name`;
    return fail(hold('pool-not-understood', detail));
  }
  const awake = findAwake(group, state);
  if (awake instanceof InputError) return fail(hold('state-unreadable', awake.message));
  if (awake && awake.owner !== config.owner)
    return fail(hold('pool-not-understood', `the deployment ${awake.owner} holds it under a ceiling`));

  const hasSiblings = scalingData.pools.some((other) => other.name === observed.name && other !== observed);
  const declared = readDeclared(group);
  const autoscaler = findAutoscaler(group, config.name, scalingData.autoscalers);
  const given = {
    group,
    state,
    listed: pool.config ?? {},
    isUnsized: observed.unsized === true,
    autoscaler,
    sleep: inputs.sleep,
    pause: inputs.findDisruptionPause(name),
    hasSiblings,
    repairedBy: observed.repairedBy,
  };
  const { rival, isLeftToRival, ...settings } = resolveSettings(given, declared.options, config, now);
  const blocker =
    findPause(snapshot.pauses, { pool: name }, now) ??
    (isLeftToRival ? rival : undefined) ??
    (observed.busy ? hold('pool-busy', observed.busy) : undefined);

  const members = listCountedMembers(group);
  const sources = { group, launch, stateNodes: nodes, state, podsWaitingSince };
  const own = predictNextNode(sources, scaling, now);
  const { template, learned, belied } = own;
  const { templates: flexible, learnedTypes } = predictFlexibleNodes(sources, own, scaling, now);
  const weight = predictWeight(group, template);
  const missing = Math.ceil(countUnfilled(group) / weight);
  // What fails in a zone that is shifted away is not waited for, not removed, and no reason to back off in the others.
  const shifts = inputs.zonalShifts.active.filter(({ zone }) => group.zones.includes(zone));
  const isElsewhere = ({ zone }: { zone?: string | undefined }): boolean => !findShift(shifts, zone);
  const awaited = {
    joining: joining.filter(isElsewhere),
    unregistered: unregistered.filter(({ id }) => isElsewhere(findMember(group, id) ?? {})),
  };
  const serving = nodes.filter(({ shift }) => !shift);
  const launching = { ...settings, ...awaited, group, nodes: serving, state, missing, failure, blocker };
  const launches = reviewLaunches(launching, inputs.nodes, scaling, now);
  const { daemons } = scalingData;
  const isFull = snapshot.stored?.isFull ?? false;
  const shortages = listShortages(state, now);
  const fleetBlocker = launch.flexibleTypes && findFleetBlocker(state, snapshot, now);
  const limits = { usualAttachLimits, shortages, fleetBlocker, blocker: launches.blocker };
  const launchesDirectly = canLaunchDirectly(group, launch, state, isFull, now);
  const unavoided = listUnavoided(group, shifts, launchesDirectly);
  const offered = listOfferings({
    name: hasSiblings ? group.name : name,
    group,
    launch,
    template,
    flexible,
    daemons,
    findPrice,
    ...limits,
  });
  const offerings = closeShifted(offered, shifts);
  const reachable = offerings.filter((each) => isElsewhere(each) || findShift(unavoided, each.zone));

  // An instance from a warm pool is older than its time to join.
  const young = new Set(group.hasWarmPool ? [] : joining.map(({ id }) => id));
  const nodeless = [...unregistered, ...snapshot.instances.filter(({ id }) => young.has(id))];
  const vanished = countVanished(nodeless, state, snapshot.nodes.length === 0, scaling, now);
  return {
    offerings,
    scalingFailure: undefined,
    scaling: {
      ...settings,
      ...describeNextNodes(reachable.length > 0 ? reachable : offerings, members),
      ...awaited,
      launchesDirectly,
      shifts,
      priority: settings.priority - (unavoided.length > 0 ? LAST_RESORT_PENALTY : 0),
      state,
      weight,
      size: Math.max(group.desired, sumWeights(members)),
      awake,
      launch,
      template,
      learned,
      missing,
      launches: { ...launches, change: { ...launches.change, learnedTypes } },
      joinedUpTo: findJoinedUpTo(nodes, nodeless, state),
      blocker,
      removalBlocker:
        (blocker?.reason === 'paused' ? undefined : inputs.findDisruptionPause(name)) ??
        findHealthGate(nodes, vanished, scaling) ??
        (observed.refreshError ? hold('call-failed', observed.refreshError) : undefined) ??
        (observed.isUninspected
          ? hold('waiting-for-turn', 'its group is yet to be asked about instance refreshes')
          : undefined),
      remarks: [
        ...(rival && !isLeftToRival ? [rival] : []),
        ...(settings.isSized ? unavoided.map(({ zone }) => hold('zone-not-avoided', `it may launch in ${zone}`)) : []),
        ...(settings.isRepaired || settings.sleep ? [] : listKeptSurge(group, state)),
        ...shortages.map(describeShortage),
        ...(fleetBlocker ? [fleetBlocker] : []),
        ...(launch.inflexible ? [hold('instance-types-ignored', launch.inflexible)] : []),
        ...declared.ignored.map((tag) => hold('tag-ignored', tag)),
        ...belied.map((key) => hold('tag-ignored', `no node has the label ${key}`)),
        ...observed.doubts.map((doubt) => hold('call-failed', doubt)),
      ],
    },
  };
}

function fail(blocker: Blocker, scalingUpSince?: number): ScalingPart {
  return { offerings: [], scaling: undefined, scalingFailure: { blocker, scalingUpSince } };
}

/** Whoever switches repair off wants no further node ended, not even the one that it has added. */
function listKeptSurge({ desired }: Group, { roll }: PoolState): Blocker[] {
  const added = roll?.isRepair ? desired - roll.base : 0;
  return added > 0 ? [hold('left-as-it-is', `repair is off, and its size stays ${added} above what it was`)] : [];
}
