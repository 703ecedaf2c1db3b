import type { NotificationDraft } from '../cluster/formats/notification.ts';
import type { PoolState, StateChange } from '../cluster/formats/pool-state.ts';
import { findHalt } from '../decommission/reverts.ts';
import type { Decision } from './actions.ts';
import { REASONS, type Reason } from './reasons.ts';

/** A pool's notifications are the changes of its stored state, which each happen once. */
export function draftPoolNotifications(
  before: PoolState,
  change: StateChange,
  actions: Decision[],
): NotificationDraft[] {
  const after = { ...before, ...change };
  const findSaid = (reason: Reason): Decision | undefined => actions.find((action) => action.reason === reason);
  const begins = (read: (state: PoolState) => unknown): boolean =>
    read(before) === undefined && read(after) !== undefined;
  const ends = (read: (state: PoolState) => unknown): boolean =>
    read(before) !== undefined && read(after) === undefined;
  const isUnderWay = ({ retirement: each }: PoolState): unknown =>
    each && !each.emptiedAt && !findHalt(each, '') ? each.begunAt : undefined;
  const isRolling = ({ roll, rollFailure }: PoolState): unknown => (rollFailure || roll?.isRepair ? undefined : roll);
  const wasEmpty = begins(({ retirement }) => retirement?.begunAt) && after.retirement?.emptiedAt !== undefined;
  const { reason: heldBy = 'repair-failed', cause } = after.repairHold ?? {};
  const kept = findSaid('left-as-it-is');
  const scaleUp = actions.find((action) => action.type === 'grow');

  const candidates: [unknown, NotificationDraft][] = [
    [begins(isUnderWay) || wasEmpty, { work: 'decommission', stage: 'started', text: 'its decommission has begun' }],
    [ends(isUnderWay) || wasEmpty, { work: 'decommission', ...concludeDecommission(after, findSaid) }],
    [
      begins(isRolling),
      { work: 'roll', stage: 'started', text: `${findSaid('roll')?.detail ?? 'its'} nodes are being replaced` },
    ],
    [ends(isRolling), { work: 'roll', ...concludeRoll(after, findSaid) }],
    [
      after.repairHold && heldBy !== before.repairHold?.reason,
      {
        work: 'repair',
        stage: heldBy === 'repair-failed' ? 'failed' : 'noticed',
        text: `repair is held, because ${REASONS[heldBy]}: ${cause}`,
      },
    ],
    [before.roll?.isRepair && !after.roll && kept, { work: 'repair', stage: 'cancelled', text: kept?.detail ?? '' }],
    [
      begins(({ sleep }) => sleep),
      { work: 'ceiling', stage: 'started', text: after.sleep?.isAsleep ? REASONS.sleep : 'a window holds it down' },
    ],
    [ends(({ sleep }) => sleep), { work: 'ceiling', stage: 'finished', text: 'it is back at its limits' }],
    [
      begins(({ scalingUpSince }) => scalingUpSince),
      {
        work: 'scaling',
        stage: 'started',
        text: `it scales up, because ${REASONS[scaleUp?.reason ?? 'pods-pending']}`,
      },
    ],
    [ends(({ scalingUpSince }) => scalingUpSince), { work: 'scaling', ...concludeScaleUp(findSaid) }],
  ];
  return candidates.filter(([happens]) => happens).map(([, drafts]) => drafts);
}

type Said = (reason: Reason) => Decision | undefined;
type Outcome = Pick<NotificationDraft, 'stage' | 'text'>;

function concludeDecommission({ retirement }: PoolState, said: Said): Outcome {
  if (said('reverted')) return { stage: 'failed', text: REASONS.reverted };
  if (retirement?.emptiedAt || said('pool-gone')) return { stage: 'finished', text: REASONS['pool-empty'] };
  return { stage: 'cancelled', text: REASONS['pool-wanted'] };
}

function concludeRoll({ rollFailure }: PoolState, said: Said): Outcome {
  if (rollFailure) return { stage: 'failed', text: `${REASONS['roll-failed']}: ${rollFailure.cause}` };
  return said('up-to-date')
    ? { stage: 'finished', text: REASONS['up-to-date'] }
    : { stage: 'cancelled', text: 'the roll has to wait' };
}

function concludeScaleUp(said: Said): Outcome {
  const failure = said('launch-failed') ?? said('backing-off');
  return failure
    ? { stage: 'failed', text: failure.detail ?? REASONS['launch-failed'] }
    : { stage: 'finished', text: 'its new nodes are Ready' };
}
