import type { Action, Change, Decision } from './actions.ts';
import type { CountName } from './metrics.ts';

/** The type and reason of a Kubernetes Event. */
export interface EventHeading {
  type: 'Normal' | 'Warning';
  reason: string;
}

interface ActionTraits {
  symbol: '+' | '-' | '~';
  /** Counts it when it is done. */
  metric?: CountName;
  /** Goes on the Node when it is done. */
  event?: EventHeading;
  /** For a write that always changes the same thing in the same way. The others bring their own. */
  change?: Change;
  /** A pass does it only under the Lease. */
  needsLease?: true;
  /** A step makes a call for it, beyond the write of the Node. */
  isCall?: true;
}

const toNormal = (reason: string): EventHeading => ({ type: 'Normal', reason });
const toWarning = (reason: string): EventHeading => ({ type: 'Warning', reason });
const toChange = (before: unknown, after: unknown): Change => ({ before, after });
const set = (flag: string, to: boolean): Change => toChange({ [flag]: !to }, { [flag]: to });

const REPLACEMENT = { metric: 'ReplacementsRequested', event: toNormal('ReplacementRequested'), isCall: true } as const;
const TERMINATION = {
  symbol: '-',
  metric: 'InstancesTerminated',
  event: toNormal('InstanceTerminated'),
  needsLease: true,
  isCall: true,
} as const;
const DELETED = toChange('present', 'deleted');
const STOPPING = toChange('present', 'terminating');

const ACTION_TRAITS: Record<Action['type'], ActionTraits> = {
  record: { symbol: '~', event: toNormal('InterruptionRecorded') },
  notify: { symbol: '~', metric: 'NoticesReported', event: toWarning('InterruptionNotice') },
  cordon: {
    symbol: '~',
    metric: 'NodesCordoned',
    event: toNormal('Cordoned'),
    change: set('cordoned', true),
    needsLease: true,
  },
  uncordon: {
    symbol: '~',
    metric: 'NodesUncordoned',
    event: toNormal('Uncordoned'),
    change: set('cordoned', false),
    needsLease: true,
  },
  'mark-out-of-service': { symbol: '~', event: toWarning('OutOfService'), change: set('outOfService', true) },
  evict: { symbol: '-', metric: 'PodsEvicted', event: toNormal('PodsEvicted'), change: STOPPING, isCall: true },
  'delete-pod': {
    symbol: '-',
    metric: 'PodsDeleted',
    event: toWarning('PodsDeleted'),
    change: STOPPING,
    needsLease: true,
  },
  drained: { symbol: '~', metric: 'NodesDrained', event: toNormal('Drained'), change: set('drained', true) },
  heartbeat: { symbol: '~', change: toChange('held', 'held for longer'), isCall: true },
  'complete-hook': {
    symbol: '~',
    metric: 'HooksCompleted',
    event: toNormal('HookCompleted'),
    change: toChange('held', 'CONTINUE'),
    isCall: true,
  },
  detach: { ...REPLACEMENT, symbol: '+', change: toChange('InService', 'Detached') },
  'delete-claim': { ...REPLACEMENT, symbol: '-', change: DELETED, needsLease: true },
  untag: { symbol: '~', change: set('taggedAsDetached', false) },
  terminate: { ...TERMINATION, change: toChange('present', 'terminated') },
  remove: { ...TERMINATION, change: toChange('InService', 'terminated') },

  'mark-unneeded': { symbol: '~', change: set('unneeded', true) },
  'mark-needed': { symbol: '~', change: set('unneeded', false) },
  'mark-retiring': { symbol: '~', change: set('retiring', true) },
  'unmark-retiring': { symbol: '~', change: set('retiring', false) },

  grow: { symbol: '+', metric: 'NodesRequested', needsLease: true },
  launch: { symbol: '+', change: toChange('unanswered', 'launched'), needsLease: true },
  attach: { symbol: '~', change: set('attached', true), needsLease: true },
  withdraw: { symbol: '-', needsLease: true },
  'lower-minimum': { symbol: '~', needsLease: true },
  wake: { symbol: '~', needsLease: true },
  unprotect: { symbol: '~', change: set('protectedFromScaleIn', false), needsLease: true },
  'suspend-rebalancing': { symbol: '~', change: set('rebalancing', false), needsLease: true },
  'resume-rebalancing': { symbol: '~', change: set('rebalancing', true), needsLease: true },
  'back-off': { symbol: '~', metric: 'LaunchesFailed', change: set('resting', true) },
  recommend: { symbol: '~' },

  'stop-growth': { symbol: '~', needsLease: true },
  restore: { symbol: '~', needsLease: true },
  emptied: { symbol: '~', metric: 'PoolsEmptied', change: set('empty', true), needsLease: true },
  'delete-pool': { symbol: '-', metric: 'PoolsDeleted', change: DELETED, needsLease: true },
  'delete-class': { symbol: '-', change: DELETED, needsLease: true },

  scale: { symbol: '~', metric: 'WorkloadsScaled' },
  'create-hpa': { symbol: '+', metric: 'HpasWritten' },
  'update-hpa': { symbol: '~', metric: 'HpasWritten' },
  'delete-hpa': { symbol: '-', metric: 'HpasWritten', change: DELETED },

  request: { symbol: '~', change: set('requested', true) },
  cancel: { symbol: '~', change: set('requested', false) },
  pass: { symbol: '~' },
  pause: { symbol: '~' },
  resume: { symbol: '~' },
  unmark: { symbol: '~' },
  forget: { symbol: '-' },
};

/** Undefined for what is no action. */
export function findTraits(type: Decision['type'] | 'dead-letter'): ActionTraits | undefined {
  return type === 'hold' || type === 'dead-letter' ? undefined : ACTION_TRAITS[type];
}

export function isCall({ type }: Decision): boolean {
  return findTraits(type)?.isCall === true;
}

/** Undefined for what writes nothing. */
export function findChange(decision: Decision): Change | undefined {
  if (decision.type === 'hold' || decision.type === 'recommend') return undefined;
  if ('size' in decision) return toChange({ size: decision.size.from }, { size: decision.size.to });
  return decision.change ?? ACTION_TRAITS[decision.type].change;
}

/** A roll, a repair and a move launch only replacements. */
export function addsCapacity({ type, reason }: Decision): boolean {
  return type === 'grow' && reason !== 'roll' && reason !== 'repair' && reason !== 'consolidation';
}
