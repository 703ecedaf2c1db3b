import * as z from 'zod';
import { listDistinct } from '../primitives/collections.ts';
import { LOG_RETENTION_DAYS, queueName, queueNameOrArn, roleArn } from './aws-values.ts';
import { requireMatch } from './checks.ts';
import { topicArn } from './notifications.ts';

const ids = z
  .array(requireMatch(/^[\w-]{1,64}$/, 'an id, such as subnet-0abc or sg-0abc'))
  .min(1, { error: 'must not be empty' });
export const alarmTopicArns = z.array(topicArn).max(5, { error: 'must list at most 5 topics' });
export const deployment = z.strictObject({
  logRetentionDays: z.literal(LOG_RETENTION_DAYS).default(30),
  vpc: z.strictObject({ subnetIds: ids, securityGroupIds: ids }).optional(),
  operatorRoleArns: z.array(roleArn).default([]),
  monitoring: z.boolean().default(true),
  alarmTopicArns: alarmTopicArns.default([]),
});

export const queues = z
  .strictObject({
    interruption: queueNameOrArn.optional(),
    work: queueName.optional(),
    deadLetter: queueName.optional(),
  })
  .refine((given) => listDistinct(Object.values(given)).length === Object.values(given).filter(Boolean).length, {
    error: 'must have a different name each',
  });
