import { findRecord, type Phase } from '../cluster/formats/drain-record.ts';
import type { Node } from '../cluster/node.ts';
import { formatPodName, isWorkload, type Pod } from '../cluster/pod.ts';
import { findDrainStatus } from '../drain/status.ts';
import { FIXES } from '../planner/fixes.ts';
import type { Entry } from '../planner/plan.ts';
import type { DrainReason } from '../planner/reasons.ts';
import { formatTime, SECOND } from '../primitives/time.ts';

export interface DrainSummary {
  node: string;
  pool: string | undefined;
  phase: Phase;
  reasons: DrainReason[];
  deadline: string | undefined;
  secondsLeft: number | undefined;
  /** The deadline only ends the wait for budgets, and the pods then get their grace periods. */
  allowsGrace: true | undefined;
  pods: number;
  blocked: { pod: string; by: string; fix: string }[];
  /** What else its next step would wait for. */
  waits: Entry[];
}

export function summarizeDrain(node: Node, pods: Pod[], entries: Entry[], now: number): DrainSummary[] {
  const record = findRecord(node);
  if (!record) return [];
  const { deadline, enforced } = findDrainStatus(record, now);
  const left = pods.filter(isWorkload);
  const status: DrainSummary = {
    node: node.name,
    pool: record.pool,
    phase: record.phase,
    reasons: record.causes.map(({ reason }) => reason),
    deadline: deadline === undefined ? undefined : formatTime(deadline),
    secondsLeft: deadline === undefined ? undefined : Math.round((deadline - now) / SECOND),
    allowsGrace: enforced.some((cause) => cause.deadline === deadline && cause.allowsGrace) || undefined,
    pods: left.length,
    blocked: (record.blocked ?? [])
      .filter(({ pod }) => left.some((each) => formatPodName(each) === pod))
      .map((each) => ({ ...each, fix: FIXES['pod-blocked'] })),
    waits: entries.filter(
      (entry) =>
        entry.node === node.name &&
        entry.action === 'hold' &&
        !['waiting-for-drain', 'pod-blocked'].includes(entry.reason),
    ),
  };
  return [status];
}
