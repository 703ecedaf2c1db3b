// The values that name something of AWS's, or that AWS limits.

import * as z from 'zod';
import { requireMatch, requireOneOf } from './checks.ts';

const QUEUE_RULE = 'up to 80 letters, digits, "-" and "_" (FIFO queues cannot delay a message, and are not supported)';
export const queueName = requireMatch(/^[\w-]{1,80}$/, QUEUE_RULE);
export const queueNameOrArn = requireMatch(
  /^(arn:aws[a-z-]*:sqs:[a-z0-9-]+:\d{12}:)?[\w-]{1,80}$/,
  `${QUEUE_RULE}, or the ARN of such a queue`,
);

// These names go into IAM policies, where the characters that are left out would be patterns and variables.
export const groupName = requireMatch(
  /^[^:$*?\p{Cc}]{1,255}$/u,
  'the name of an Auto Scaling group, without ":", "$", "*" or "?"',
);

export const groupPattern = requireMatch(
  /^[^:$\p{Cc}]{1,255}$/u,
  'the name of an Auto Scaling group or a pattern for it, without ":" or "$"',
);

export const tags = z.record(z.string(), z.string());
export const someTags = tags.refine((given) => Object.keys(given).length > 0, { error: 'must name at least one tag' });

export const region = requireMatch(/^[a-z]{2,4}(-[a-z]+){1,2}-\d{1,2}$/, 'an AWS region, such as eu-west-1');
export const roleArn = requireMatch(
  /^arn:aws[a-z-]*:iam::\d{12}:role\/([\w+=,.@-]+\/){0,10}[\w+=,.@-]{1,64}$/,
  'the ARN of a role, such as arn:aws:iam::123456789012:role/poolkeeper',
);

/** The periods that CloudWatch Logs offers. */
export const LOG_RETENTION_DAYS = [
  1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653,
] as const;

// These names go into IAM policies too.
const secretName = requireMatch(/^[\w/+=.@:!-]{1,2048}$/, 'a name or an ARN');

/** Where a secret is kept: in Secrets Manager, or in Parameter Store. */
export const secretReference = z
  .strictObject({ secret: secretName.optional(), parameter: secretName.optional() })
  .check(requireOneOf('secret', 'parameter'));
export type SecretReference = z.output<typeof secretReference>;
