import type { Node } from '../cluster/node.ts';
import type { Kube } from '../kube/client.ts';
import { createEvent, type KubeEvent } from '../kube/events.ts';
import type { EventHeading } from '../planner/action-traits.ts';
import { findTraits } from '../planner/action-traits.ts';
import type { Entry } from '../planner/plan.ts';
import type { Reason } from '../planner/reasons.ts';
import { distinct, groupBy } from '../primitives/collections.ts';
import { printable, shorten } from '../text/printable.ts';
import { explanationOf } from './entries.ts';

const MAX_MESSAGE = 1000;

const NOT_DONE: Partial<Record<Reason, EventHeading>> = {
  'pod-blocked': { type: 'Warning', reason: 'EvictionBlocked' },
  'pod-stuck': { type: 'Warning', reason: 'PodStuck' },
  'pod-tolerates-cordon': { type: 'Warning', reason: 'PodToleratesCordon' },
  'mark-refused': { type: 'Warning', reason: 'MarkRefused' },
  'cannot-replace': { type: 'Warning', reason: 'CannotReplace' },
  'waiting-for-budget': { type: 'Normal', reason: 'WaitingForBudget' },
  'waiting-for-replacement': { type: 'Normal', reason: 'WaitingForReplacement' },
  'waiting-for-volumes': { type: 'Normal', reason: 'WaitingForVolumes' },
};

/** Tells the node's story where `kubectl describe node` shows it: one Event for each kind of thing that a step did. */
export async function publishNodeEvents(kube: Kube, node: Node, entries: Entry[], now: number): Promise<void> {
  await Promise.all(nodeEventsFor(node, entries).map((event) => createEvent(kube, event, now)));
}

export function eventMessage(text: string): string {
  return printable(shorten(text, MAX_MESSAGE));
}

function nodeEventsFor(about: Node, entries: Entry[]): KubeEvent[] {
  const headingOf = ({ status, action, reason }: Entry): EventHeading | undefined =>
    status === 'done'
      ? findTraits(action === 'delete-claim' && reason === 'decommission' ? 'terminate' : action)?.event
      : NOT_DONE[reason];
  return [...groupBy(entries, headingOf)].flatMap(([heading, alike]) => {
    if (!heading) return [];
    const sentences = [...groupBy(alike, explanationOf)].map(([explanation, explained]) => {
      const targets = distinct(explained.map(({ target }) => target)).join(', ');
      return targets ? `${targets} (${explanation})` : explanation;
    });
    const message = eventMessage(sentences.join('; '));
    return [{ ...heading, about, message, occasion: [alike[0]?.eventId, message] }];
  });
}
