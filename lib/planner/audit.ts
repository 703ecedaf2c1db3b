import type { Action } from './plan.ts';

/** The values that a write changes. */
export interface Change {
  before: unknown;
  after: unknown;
}

const between = (before: unknown, after: unknown): Change => ({ before, after });

/** For the writes that always change the same thing in the same way. The others bring their own. */
const FIXED: Partial<Record<Action['type'], Change>> = {
  evict: between('present', 'terminating'),
  'delete-pod': between('present', 'terminating'),
  heartbeat: between('held', 'held for longer'),
  'complete-hook': between('held', 'CONTINUE'),
  detach: between('InService', 'Detached'),
  untag: between({ taggedAsDetached: true }, { taggedAsDetached: false }),
  terminate: between('present', 'terminated'),
  remove: between('InService', 'terminated'),
  unprotect: between({ protectedFromScaleIn: true }, { protectedFromScaleIn: false }),
  'delete-claim': between('present', 'deleted'),
  'delete-pool': between('present', 'deleted'),
  'delete-class': between('present', 'deleted'),
  'delete-hpa': between('present', 'deleted'),
  'mark-out-of-service': between({ outOfService: false }, { outOfService: true }),
  'mark-unneeded': between({ unneeded: false }, { unneeded: true }),
  'mark-needed': between({ unneeded: true }, { unneeded: false }),
  'mark-retiring': between({ retiring: false }, { retiring: true }),
  'unmark-retiring': between({ retiring: true }, { retiring: false }),
  cordon: between({ cordoned: false }, { cordoned: true }),
  uncordon: between({ cordoned: true }, { cordoned: false }),
  drained: between({ drained: false }, { drained: true }),
  'back-off': between({ resting: false }, { resting: true }),
  emptied: between({ empty: false }, { empty: true }),
  request: between({ requested: false }, { requested: true }),
  cancel: between({ requested: true }, { requested: false }),
};

/** Undefined for what writes nothing. */
export function changeBy(action: Action): Change | undefined {
  if (action.type === 'recommend') return undefined;
  if ('size' in action) return between({ size: action.size.from }, { size: action.size.to });
  return action.change ?? FIXED[action.type];
}
