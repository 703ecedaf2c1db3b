import type { Interruptions } from '../../config/schema.ts';
import type { DrainRecord } from '../../model/drain.ts';
import { isOff } from '../../model/instance.ts';
import { type Action, hold, isCall } from '../../model/plan.ts';
import type { DrainReason } from '../../model/reason.ts';
import { earliest } from '../../model/time.ts';
import { decideEvictions } from './evictions.ts';
import { completions, heartbeats, hookLimit, isHookConfirmed } from './hooks.ts';
import { decideRemoval } from './removal.ts';
import { capacityWait, decideReplacement, mustTerminate } from './replacement.ts';
import type { Stance } from './stance.ts';
import { type NodeView, waitsForVolumes } from './view.ts';

export interface Emptying {
  record: DrainRecord;
  actions: Action[];
  /** A moment that the next step must not miss. */
  wakeAt?: number | undefined;
}

export interface EmptyingTerms {
  stance: Stance;
  reason: DrainReason;
  threatPassed: boolean;
  settings: Interruptions;
}

/** The work on a node that is already cordoned: new capacity, evictions, volumes, then hooks or termination. */
export function decideEmptying(view: NodeView, stored: DrainRecord, terms: EmptyingTerms, now: number): Emptying {
  const { stance, reason, threatPassed, settings } = terms;
  const { instance, group } = view;
  const down = instance !== undefined && instance.state !== 'running';
  const deadline = down ? now : earliest([stance.deadline, hookLimit(stored, group)]);
  const overdue = deadline !== undefined && now >= deadline;
  const keepHolding = overdue ? completions(stored, 'deadline-reached') : heartbeats(stored, group, now);

  const { replacement, actions: requests } = decideReplacement(view, stored, stance.draining);
  const replacing = { ...stored, replacement };
  const onlyHooks = stance.draining.every((cause) => cause.reason === 'terminate-hook');
  const wait =
    onlyHooks && !down && stored.evictingSince === undefined && !isHookConfirmed(stored, group, now)
      ? hold('waiting-for-hook')
      : capacityWait(view, replacing, stance.draining, deadline, now);
  if (wait) return { record: replacing, actions: [...requests, wait, ...keepHolding], wakeAt: deadline };

  const record = { ...replacing, evictingSince: stored.evictingSince ?? now };
  const evictions = decideEvictions(
    view.pods,
    {
      reason,
      deadline,
      kubelet: down ? 'silent' : view.node.kubelet,
      deleteBlockedPods: settings.deleteBlockedPods,
      evictingSince: record.evictingSince,
    },
    now,
  );
  const actions = [...requests, ...evictions.actions];
  const inPhase = (phase: DrainRecord['phase'], more: Action[]): Emptying => ({
    record: { ...record, phase: stored.phase === 'terminating' ? stored.phase : phase },
    actions: [...actions, ...more],
    wakeAt: earliest([evictions.nextLastCall, deadline]),
  });

  if (!isOff(instance)) {
    if (!evictions.empty) return inPhase('draining', keepHolding);
    const volumes = down || overdue ? undefined : volumeWait(view, record, now);
    if (volumes) return inPhase('draining', [volumes, ...keepHolding]);
    // The scheduler may have bound a pod just as the node was cordoned, so the node has to be seen empty twice.
    if (stored.phase === 'draining') return inPhase('drained', keepHolding);
  }
  const ending = completions(record, isOff(instance) ? 'instance-off' : 'terminate-hook');
  if (record.removal) {
    const { removal, actions: last } = decideRemoval(view, record, record.removal, now);
    const emptying = inPhase(last.some(isCall) ? 'terminating' : 'drained', [...ending, ...last]);
    return { ...emptying, record: { ...emptying.record, removal } };
  }
  if (mustTerminate(view, record, stance.draining, threatPassed)) {
    return inPhase('terminating', [...ending, { type: 'terminate', reason }]);
  }
  return inPhase('drained', ending.length > 0 ? ending : [hold('waiting-for-instance')]);
}

function volumeWait({ node, volumes }: NodeView, record: DrainRecord, now: number): Action | undefined {
  if (node.kubelet === 'silent' || !waitsForVolumes(record, now) || volumes?.length === 0) return undefined;
  return hold('waiting-for-volumes', volumes?.map(({ name }) => name).join(', ') ?? 'they could not be read');
}
