import * as z from 'zod';
import { InputError, parseAs, parseJson } from '../primitives/errors.ts';
import { eventTime, type Reading } from './events/fields.ts';
import { isTestNotification, parseLifecycleAction } from './events/lifecycle.ts';
import { EVENT_TYPES } from './events/registry.ts';

const UNIDENTIFIED = 'unidentified';
// A warning is worth acting on whatever these say, so one that makes no sense counts as left out.
const eventId = z.string().max(200).catch(UNIDENTIFIED);
const place = z.string().min(1).max(100).optional().catch(undefined);
const sentAt = eventTime.optional().catch(undefined);

const eventBridgeHeading = z.object({ source: z.string(), 'detail-type': z.string(), id: eventId });
const eventBridge = z.object({ time: sentAt, region: place, account: place, detail: z.unknown() });

const timed = eventBridge.extend({ time: eventTime });
const flatAutoScaling = z.object({ RequestId: eventId, Time: sentAt, AccountId: place });
const sns = z.object({ Message: z.string() });

/** Reads one event in any envelope, and throws an InputError that says what is wrong with a malformed one. */
export function readEvent(body: unknown, receivedAt: number): Reading {
  const wrapped = sns.safeParse(body);
  const event = wrapped.success ? parseJson(wrapped.data.Message, 'The message inside the SNS notification') : body;
  if (typeof event === 'object' && event !== null) {
    if ('detail-type' in event) return readEventBridge(event, receivedAt);
    if (isTestNotification(event)) return { skipped: 'test-notification' };
    if ('LifecycleTransition' in event) return readFlatAction(event, receivedAt);
    if ('Event' in event && typeof event.Event === 'string' && event.Event.startsWith('autoscaling:')) {
      return { skipped: 'event-not-relevant', detail: event.Event };
    }
  }
  throw new InputError('This is not an EventBridge event, an Auto Scaling notification or an SNS notification');
}

function readEventBridge(event: object, receivedAt: number): Reading {
  const { source, 'detail-type': detailType, id } = parseAs(eventBridgeHeading, event, 'The EventBridge event');
  const handled = EVENT_TYPES.find((each) => each.source === source && each.detailType === detailType);
  if (!handled) return { skipped: 'event-not-relevant', detail: `${source}: ${detailType}`, eventId: id };
  const schema = handled.needsTime ? timed : eventBridge;
  const { detail, time = receivedAt, ...origin } = parseAs(schema, event, 'The EventBridge event');
  return { ...handled.parse(detail, { ...origin, time, eventId: id }), eventId: id };
}

function readFlatAction(event: object, receivedAt: number): Reading {
  const { RequestId, Time, AccountId } = parseAs(flatAutoScaling, event, 'The Auto Scaling notification');
  return parseLifecycleAction(event, { eventId: RequestId, time: Time ?? receivedAt, account: AccountId });
}
