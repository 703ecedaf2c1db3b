// What a step has to read beyond its own Node and pods.

import {
  type DrainRecord,
  isDetachingRemoval,
  keepsCordon,
  listPendingHooks,
} from '../cluster/formats/drain-record.ts';
import type { Group } from '../cluster/group.ts';
import { isLongSilent, type Node } from '../cluster/node.ts';
import { awaitsEviction, isPresent, type Pod } from '../cluster/pod.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { isCall } from '../planner/action-traits.ts';
import type { DrainDecision } from '../planner/actions.ts';
import { MINUTE } from '../primitives/time.ts';
import { heedsOutage, isEndedUndrained } from './breakdown.ts';
import { AWS_LAG, isCommitted, wantsReplacement } from './causes.ts';
import { findDeadlines } from './deadlines.ts';
import { heedsDoNotDisrupt } from './hooks.ts';
import { decideReplacement } from './replacement.ts';
import { findDrainStatus } from './status.ts';
import { decideStep } from './step.ts';
import { isDoomed } from './storm.ts';
import { isOursToEnd, type NodeView } from './view.ts';

/** How often AWS is read for a cause that may outlast any read, such as a hook of another's, which has no heartbeat. */
const RECHECK = MINUTE;

export interface Drain {
  node: Node;
  record: DrainRecord;
  pods: Pod[];
}

/** The reads that grow with the cluster or count against a rate limit, and that most steps can do without. */
export interface CostlyReads {
  instance: boolean;
  group: boolean;
  allNodes: boolean;
  volumes: boolean;
  namespaces: boolean;
  services: boolean;
}

export function findCostlyReads(drain: Drain, cluster: ClusterConfig, now: number): CostlyReads {
  const { node, record, pods } = drain;
  const readsOutage = heedsOutage(node, record, now);
  const readsAws = readsOutage || !isOnlyWaitingForPods(drain, cluster, now);
  const replaces = record.causes.some(({ policy }) => policy === 'replace') || isDetachingRemoval(record);
  const { wantsSlot, draining } = findDrainStatus(record, now);
  const isEnding = isOursToEnd(record, now) && (!pods.some(awaitsEviction) || isEndedUndrained(node, record, now));
  // Before a machine is let go, no other Node may turn out to be the same one.
  const mayEndNow =
    (isEnding && record.phase !== 'draining') || (listPendingHooks(record).length > 0 && isLongSilent(node, now));
  return {
    // A doomed machine's steps leave EC2's rate limit to new warnings, whose nodes cannot be cordoned without it.
    instance: readsOutage || (readsAws && (!isDoomed(record, now) || mayHaveChanged(node, record, now))),
    group: readsAws && (replaces || isHooked(record) || isReplacementOpen(record, now) || record.removal !== undefined),
    allNodes:
      wantsSlot ||
      readsOutage ||
      (replaces && record.evictingSince === undefined) ||
      (mayEndNow && keepsCordon(record.phase)),
    volumes: isEnding,
    namespaces: heedsDoNotDisrupt(draining) && pods.some(isPresent),
    services: isEnding && now < (record.evictingSince ?? now) + cluster.interruptions.loadBalancerDelay,
  };
}

/** Whether the step detaches its instance unless that turns out to be going down, which is then worth a read. */
export function mayDetach(drain: Drain, groups: Group[], now: number): boolean {
  const { record } = drain;
  const view = { ...toBareView(drain), group: groups.find(({ name }) => name === record.group) };
  const { actions } = decideReplacement(view, record, findDrainStatus(record, now).draining);
  return actions.some(({ type }) => type === 'detach');
}

/** Whether the step, decided with its instance and group unknown, keeps the cordon and at most evicts pods. */
function isOnlyWaitingForPods(drain: Drain, cluster: ClusterConfig, now: number): boolean {
  const { node, record } = drain;
  if (record.phase !== 'draining' || record.evictingSince === undefined) return false;
  if (mayHaveChanged(node, record, now) || isReplacementOpen(record, now)) return false;
  const step = decideStep(toBareView(drain), record, cluster, now);
  // A removal is called off if its group has reached its floor, and an eviction that was refused may now go through.
  const isWaiting = ({ type }: DrainDecision): boolean => type === 'evict' && !record.removal;
  return keepsCordon(step.record?.phase) && step.actions.filter(isCall).every(isWaiting);
}

/** What a step sees before any costly read. */
function toBareView({ node, pods }: Drain): NodeView {
  return { node, pods, nodes: [node], instance: undefined, group: undefined, volumes: undefined };
}

/** Whether anything suggests that the machine or its hook is no longer as AWS last described it. */
function mayHaveChanged({ kubelet, kubeletSince }: Node, record: DrainRecord, now: number): boolean {
  const { runningAt, causes, hooks, off } = record;
  if (runningAt === undefined || off || kubelet !== 'ready' || kubeletSince > runningAt) return true;
  const pending = listPendingHooks(record);
  const { deadline = Number.POSITIVE_INFINITY } = findDeadlines(record, findDrainStatus(record, now), undefined);
  // A cause may be stored as expired after the last read of AWS, so its time alone does not show that it was seen.
  const expired = causes.filter(({ expiresAt }) => now >= expiresAt);
  const hasHookEnded = isHooked(record) && pending.length < hooks.length;
  // A node that has left its pool keeps its expired causes, and no read changes that while another stands.
  const keepsExpired = expired.length > 0 && expired.length < causes.length && isCommitted(record);
  const moments = [
    ...causes.map(({ reason, since, expiresAt }) => (reason === 'terminate-hook' ? since + AWS_LAG : expiresAt)),
    keepsExpired || (isHooked(record) && pending.length === 0) ? runningAt + RECHECK : undefined,
  ];
  return (
    now >= deadline ||
    (expired.length > 0 && !keepsExpired) ||
    hasHookEnded ||
    causes.some(({ reason }) => reason === 'instance-state-change') ||
    pending.some(({ timeouts }) => !timeouts) ||
    moments.some((moment = 0) => runningAt < moment && moment <= now)
  );
}

function isHooked({ causes }: DrainRecord): boolean {
  return causes.some(({ reason }) => reason === 'terminate-hook');
}

function isReplacementOpen({ replacement, causes }: DrainRecord, now: number): boolean {
  if (replacement) return replacement.method === 'detach' && !replacement.requested;
  return causes.some((cause) => wantsReplacement(cause) && (cause.startAt ?? now) <= now);
}
