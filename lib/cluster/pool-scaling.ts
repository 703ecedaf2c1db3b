import type { Roll, ScaleDown } from '../config/schema.ts';
import type { Steering } from '../config/signals.ts';
import type { ScalingAction } from '../planner/actions.ts';
import type { Blocker } from '../planner/blocker.ts';
import type { Sleep } from '../sleep/schedule.ts';
import type { PoolState, StateChange } from './formats/pool-state.ts';
import type { Awake } from './formats/signals.ts';
import type { ZonalShift } from './formats/zonal-shift.ts';
import type { Member } from './group.ts';
import type { Launch } from './launch.ts';
import type { Template } from './node-template.ts';
import type { Resources } from './resources.ts';
import type { Nodeless } from './unregistered.ts';

/** How a pool is scaled: its settings resolved, its launches counted and its next node known. */
export interface PoolScaling extends Nodeless {
  /** Stored under the group's name. */
  state: PoolState;

  /** It scales up for pending pods. */
  isSized: boolean;
  /** It is not sized, led by signals or replacing nodes, so its launches are not our concern. */
  isIdle: boolean;
  /** It is sized, or led by signals, so its own limits hold. */
  isAutoscaled: boolean;
  /** Other groups are of the same pool. Its limits are for them all, and are shared out in a later stage. */
  hasSiblings: boolean;
  steering: Steering | undefined;
  roll: Roll | undefined;
  /** Poolkeeper replaces its unhealthy nodes. */
  isRepaired: boolean;
  scaleDown: ScaleDown;
  priority: number;
  spare: number;
  overProvision: number;

  /** What its next node adds to its size. Sizes count nodes unless its group weighs them. */
  weight: number;
  /** The size from which it scales up. It has more members than it desires while some are protected from scale-in. */
  size: number;
  min: number;
  max: number;
  /** Of a pool with several groups: the most that they may have together, and how much of that is left. */
  total?: { max: number; headroom: number };
  /** Its minimum and maximum when no window, pin or roll moves them. */
  configured: { min: number; max: number };
  /** The most nodes that an open window allows. */
  ceiling: number | undefined;
  /** Set while it sleeps, which is a ceiling of zero. */
  sleep: Sleep | undefined;
  /** Its minimum and size before a ceiling or a sleep lowered them. */
  awake: Awake | undefined;

  launch: Launch;
  template: Template;
  /** The template to keep for when the pool has no nodes. */
  learned: PoolState['learned'];
  /** Those that it may launch in, in the order of their names. */
  zones: LaunchZone[];
  /** Those of its group's zones that are shifted away. */
  shifts: ZonalShift[];
  /** Each launch names its zone, and its answer says whether that had capacity. Otherwise only the size is set. */
  launchesDirectly: boolean;
  /** What a new node of the group's own has left once its DaemonSets run. */
  room: Resources;

  /** How many instances have yet to be launched. */
  missing: number;
  launches: Launches;
  joinedUpTo: PoolState['joinedUpTo'];

  /** Why its size is left alone for now. What it has on the way counts all the same. */
  blocker: Blocker | undefined;
  /** Why nothing is removed from it: too many of its nodes have failed or vanished, or AWS may be replacing them. */
  removalBlocker: Blocker | undefined;
  remarks: Blocker[];
}

export interface LaunchZone {
  name: string;
  /** How many instances the pool has there. */
  size: number;
}

/** How a pool is doing at delivering nodes. */
export interface Launches {
  /** The instances that are not launched yet and are still expected. */
  expected: number;
  /** The members without a Node that are still expected to get one. */
  joining: Member[];
  /** Why the pool is not to scale up now. */
  blocker: Blocker | undefined;
  lastFailedAt: number | undefined;
  actions: ScalingAction[];
  change: StateChange;
}
