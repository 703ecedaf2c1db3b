import type { Node } from '../cluster/node.ts';
import type { Kube } from '../kube/client.ts';
import { createEvent, type KubeEvent } from '../kube/events.ts';
import type { Entry } from '../planner/plan.ts';
import type { Reason } from '../planner/reasons.ts';
import { distinct, groupBy } from '../primitives/collections.ts';
import { printable, shorten } from '../text/printable.ts';
import { explanationOf } from './entries.ts';

const MAX_MESSAGE = 1000;

type Heading = Pick<KubeEvent, 'type' | 'reason'>;
const normal = (reason: string): Heading => ({ type: 'Normal', reason });
const warning = (reason: string): Heading => ({ type: 'Warning', reason });

const DONE: Partial<Record<Entry['action'], Heading>> = {
  notify: warning('InterruptionNotice'),
  record: normal('InterruptionRecorded'),
  cordon: normal('Cordoned'),
  uncordon: normal('Uncordoned'),
  'mark-out-of-service': warning('OutOfService'),
  detach: normal('ReplacementRequested'),
  'delete-claim': normal('ReplacementRequested'),
  evict: normal('PodsEvicted'),
  'delete-pod': warning('PodsDeleted'),
  drained: normal('Drained'),
  'complete-hook': normal('HookCompleted'),
  terminate: normal('InstanceTerminated'),
  remove: normal('InstanceTerminated'),
};

const NOT_DONE: Partial<Record<Reason, Heading>> = {
  'pod-blocked': warning('EvictionBlocked'),
  'pod-stuck': warning('PodStuck'),
  'pod-tolerates-cordon': warning('PodToleratesCordon'),
  'mark-refused': warning('MarkRefused'),
  'cannot-replace': warning('CannotReplace'),
  'waiting-for-budget': normal('WaitingForBudget'),
  'waiting-for-replacement': normal('WaitingForReplacement'),
  'waiting-for-volumes': normal('WaitingForVolumes'),
};

/** Tells the node's story where `kubectl describe node` shows it: one Event for each kind of thing that a step did. */
export async function publishNodeEvents(kube: Kube, node: Node, entries: Entry[], now: number): Promise<void> {
  await Promise.all(nodeEventsFor(node, entries).map((event) => createEvent(kube, event, now)));
}

export function eventMessage(text: string): string {
  return printable(shorten(text, MAX_MESSAGE));
}

function nodeEventsFor(about: Node, entries: Entry[]): KubeEvent[] {
  const headingOf = ({ status, action, reason }: Entry): Heading | undefined =>
    status === 'done'
      ? DONE[action === 'delete-claim' && reason === 'decommission' ? 'terminate' : action]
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
