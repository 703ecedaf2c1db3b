import { type DrainRecord, findRecord } from '../cluster/formats/drain-record.ts';
import type { Node } from '../cluster/node.ts';
import { countAllowed } from '../config/budget.ts';
import type { Interruptions } from '../config/schema.ts';
import { MINUTE } from '../primitives/time.ts';
import { findDrainStatus } from './status.ts';

export function countSlots(nodes: Node[], { budget }: Interruptions): number {
  // Each Fargate pod is a Node of its own, and must not add to the room to drain the machines.
  return countAllowed(budget, nodes.filter(({ compute }) => compute === 'ec2').length);
}

/**
 * The next state of a node's request for a share of the budget.
 *
 * Steps run side by side, and two that both saw a free slot would both take it. So one step writes a claim, and the
 * next, which lists the nodes after that write, keeps it only if there is still room. Of any two rivals, at least
 * one sees the other's claim.
 */
export function decideSlot(
  node: Node,
  record: DrainRecord,
  nodes: Node[],
  settings: Interruptions,
  now: number,
): DrainRecord['slot'] {
  if (!isWorthStarting(record, settings, now)) return undefined;
  const others = nodes.flatMap((other) => {
    const theirs = other.name === node.name ? undefined : findRecord(other);
    return theirs ? [{ name: other.name, record: theirs }] : [];
  });
  const free = countSlots(nodes, settings) - others.filter((other) => other.record.slot).length;
  if (record.slot === 'claimed') return free > 0 ? 'held' : undefined;

  // Taking turns keeps rivals from claiming and withdrawing together for ever.
  const ahead = others.filter(
    (other) =>
      !other.record.slot &&
      findDrainStatus(other.record, now).wantsSlot &&
      isWorthStarting(other.record, settings, now) &&
      (findWaitStart(other.record) - findWaitStart(record) || (other.name < node.name ? -1 : 1)) < 0,
  );
  return ahead.length < free ? 'claimed' : undefined;
}

function findWaitStart({ causes }: DrainRecord): number {
  return Math.min(...causes.map(({ startAt, since }) => startAt ?? since));
}

/** A slot that comes free as a wave of events expires would otherwise start a drain that is undone at once. */
function isWorthStarting({ causes }: DrainRecord, { undoAfter }: Interruptions, now: number): boolean {
  return causes.some(({ expiresAt }) => expiresAt - now > Math.min(5 * MINUTE, undoAfter / 2));
}
