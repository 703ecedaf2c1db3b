import type { Node } from '../cluster/node.ts';
import type { Kube } from '../kube/client.ts';
import { createEvent, type KubeEvent } from '../kube/events.ts';
import type { EventHeading } from '../planner/action-traits.ts';
import { findTraits } from '../planner/action-traits.ts';
import type { Entry } from '../planner/plan.ts';
import type { Reason } from '../planner/reasons.ts';
import { groupBy, listDistinct } from '../primitives/collections.ts';
import { shorten, toPrintable } from '../text/printable.ts';
import { explainEntry } from './entries.ts';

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

/** Says what happened to the node where `kubectl describe node` shows it: one Event for each kind of thing that a step did. */
export async function publishNodeEvents(kube: Kube, node: Node, entries: Entry[], now: number): Promise<void> {
  await Promise.all(buildNodeEvents(node, entries).map((event) => createEvent(kube, event, now)));
}

export function toEventMessage(text: string): string {
  return toPrintable(shorten(text, MAX_MESSAGE));
}

function buildNodeEvents(about: Node, entries: Entry[]): KubeEvent[] {
  const findHeading = ({ status, action, reason }: Entry): EventHeading | undefined =>
    status === 'done'
      ? findTraits(action === 'delete-claim' && reason === 'decommission' ? 'terminate' : action)?.event
      : NOT_DONE[reason];
  return [...groupBy(entries, findHeading)].flatMap(([heading, alike]) => {
    if (!heading) return [];
    const sentences = [...groupBy(alike, explainEntry)].map(([explanation, explained]) => {
      const targets = listDistinct(explained.map(({ target }) => target)).join(', ');
      return targets ? `${targets} (${explanation})` : explanation;
    });
    const message = toEventMessage(sentences.join('; '));
    return [{ ...heading, about, message, occasion: [alike[0]?.eventId, message] }];
  });
}
