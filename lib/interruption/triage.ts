import { type Cause, findRecord } from '../cluster/formats/drain-record.ts';
import type { Hook, InterruptionEvent } from '../cluster/formats/interruption-event.ts';
import { closesCause } from '../cluster/formats/interruption-event.ts';
import type { Instance } from '../cluster/instance.ts';
import type { Node } from '../cluster/node.ts';
import type { Interruptions } from '../config/schema.ts';
import { HOOK_PATIENCE, type InterruptingEvent, isStale, toCause } from '../drain/causes.ts';
import type { DrainDecision } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import { isAhead } from '../primitives/time.ts';
import { findPolicy, isOurHook } from './policy.ts';

/** What one event comes to: something to store on the Node, or actions that deal with it here and now. */
export type Triage = { cause: Cause; hook: Hook | undefined } | { actions: DrainDecision[]; again?: boolean };

interface Target {
  instance: Instance;
  isInDoubt: boolean | undefined;
}

export function triage(
  event: InterruptionEvent,
  target: Target,
  node: Node | undefined,
  settings: Interruptions,
  now: number,
): Triage {
  if (node && node.compute !== 'ec2') return { actions: [hold('node-not-managed', node.compute)] };
  const hook = event.hook && isOurHook(event.hook.name, settings) ? event.hook : undefined;
  const { reason } = event;
  if (reason === 'launch-hook') {
    if (!hook) return { actions: [hold('hook-not-ours', event.hook?.name)] };
    if (event.warm || node?.kubelet === 'ready') return { actions: [{ type: 'complete-hook', reason, hook }] };
    // No heartbeats: the hook's own timeout and default result say what becomes of an instance that never joins.
    const givenUp =
      target.instance.state === 'terminated' || now >= event.time + (settings.hookDeadline ?? HOOK_PATIENCE);
    return { actions: [hold(givenUp ? 'no-node' : 'waiting-for-node')], again: !givenUp };
  }
  return triageInterruption({ ...correctTime(event, now), reason }, hook, target, node, settings, now);
}

/** An event cannot have been sent in the future, and would have its deadline missed if that were believed. */
function correctTime(event: InterruptionEvent, now: number): InterruptionEvent {
  const { time, deadline, reason } = event;
  if (!isAhead(time, now)) return event;
  const isRelative =
    (reason === 'spot-interruption' || reason === 'capacity-reservation-interruption') && deadline !== undefined;
  return { ...event, time: now, deadline: isRelative ? deadline - time + now : deadline };
}

function triageInterruption(
  event: InterruptingEvent,
  hook: Hook | undefined,
  { instance, isInDoubt }: Target,
  node: Node | undefined,
  settings: Interruptions,
  now: number,
): Triage {
  const { reason } = event;
  if (closesCause(event)) {
    // Whatever the policy is by now, a cause that was stored has to end.
    return node ? { cause: toCause(event, 'drain', settings, now), hook } : { actions: [hold('threat-passed')] };
  }
  const configured = findPolicy(reason, settings);
  // Completing the hook here and now would cut short a drain that something else has begun.
  const policy =
    configured === 'notify' && hook && node && findRecord(node)?.phase === 'draining' ? 'cordon' : configured;
  if (policy === 'ignore') return { actions: [hold('policy-ignore')] };
  if (policy === 'notify') {
    const notify: DrainDecision = { type: 'notify', reason, detail: event.detail };
    return { actions: hook ? [notify, { type: 'complete-hook', reason, hook }] : [notify] };
  }

  const told = toCause(event, policy, settings, now);
  const running = instance.state === 'running';
  const isExpired = running && isStale(told, instance, now);
  if (isExpired && !event.isForced) return { actions: [hold('event-expired')] };
  // The machine has outlived the deadline, so there is none for which to overrule a disruption budget.
  const cause = isExpired
    ? { ...told, since: now, startAt: undefined, deadline: undefined, expiresAt: now + settings.undoAfter }
    : told;
  if (node) return { cause, hook };

  // Counted from the launch, so that a wait that is begun twice still ends once.
  const lastChance = cause.deadline ?? cause.expiresAt;
  const joinBy = isInDoubt ? lastChance : Math.min(instance.launchedAt + settings.joinTimeout, lastChance);
  if (running && !event.warm && now < joinBy) {
    const waiting = isInDoubt ? hold('nodes-missing', 'pods may be at work on it') : hold('waiting-for-node');
    return { actions: hook ? [waiting, { type: 'heartbeat', reason, hook }] : [waiting], again: true };
  }
  return { actions: [hook ? { type: 'complete-hook', reason: 'no-node', hook } : hold('no-node')] };
}
