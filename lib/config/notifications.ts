import * as z from 'zod';
import { WORK_KINDS } from '../cluster/formats/notification.ts';
import { secretReference } from './aws-values.ts';
import { requireMatch, requireOneOf } from './checks.ts';

export const topicArn = requireMatch(
  /^arn:aws[a-z-]*:sns:[a-z0-9-]+:\d{12}:[\w-]{1,256}$/,
  'the ARN of a standard SNS topic',
);

const receiver = z
  .strictObject({
    slack: secretReference.optional(),
    webhook: z.strictObject({ address: secretReference, signingKey: secretReference }).optional(),
    sns: topicArn.optional(),
    eventBridge: requireMatch(
      /^(arn:aws[a-z-]*:events:[a-z0-9-]+:\d{12}:event-bus\/)?[\w./-]{1,256}$/,
      'the name or the ARN of an event bus',
    ).optional(),
    about: z.array(z.enum(WORK_KINDS)).default(WORK_KINDS.filter((kind) => kind !== 'scaling')),
  })
  .check(requireOneOf('slack', 'webhook', 'sns', 'eventBridge'));

export const notifications = z.array(receiver).max(10, { error: 'must list at most 10 receivers' });
export type Receiver = z.output<typeof receiver>;
