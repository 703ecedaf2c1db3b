import * as z from 'zod';
import { parseAs } from '../../primitives/errors.ts';
import type { EventType } from './fields.ts';
import { instanceId, type Parser } from './fields.ts';

const TEST = 'autoscaling:TEST_NOTIFICATION';
const LAUNCHING = 'autoscaling:EC2_INSTANCE_LAUNCHING';

const testNotification = z.union([
  z.object({ Event: z.literal(TEST) }),
  z.object({ LifecycleTransition: z.literal(TEST) }),
]);
const lifecycleAction = z.object({
  LifecycleTransition: z.enum([LAUNCHING, 'autoscaling:EC2_INSTANCE_TERMINATING']),
  EC2InstanceId: instanceId,
  AutoScalingGroupName: z.string().min(1).max(255),
  LifecycleHookName: z.string().min(1).max(255),
  LifecycleActionToken: z.string().max(255).optional(),
  Origin: z.string().optional(),
  Destination: z.string().optional(),
});

export function isTestNotification(body: unknown): boolean {
  return testNotification.safeParse(body).success;
}

export const parseLifecycleAction: Parser = (detail, origin) => {
  if (isTestNotification(detail)) return { skipped: 'test-notification' };
  const action = parseAs(lifecycleAction, detail, 'The lifecycle action');
  const launching = action.LifecycleTransition === LAUNCHING;
  return {
    events: [
      {
        ...origin,
        reason: launching ? 'launch-hook' : 'terminate-hook',
        instanceId: action.EC2InstanceId,
        hook: {
          name: action.LifecycleHookName,
          group: action.AutoScalingGroupName,
          token: action.LifecycleActionToken,
        },
        warm: (launching ? action.Destination : action.Origin) === 'WarmPool',
      },
    ],
  };
};

export const TERMINATE_HOOK: EventType = {
  source: 'aws.autoscaling',
  detailType: 'EC2 Instance-terminate Lifecycle Action',
  parse: parseLifecycleAction,
};

export const LAUNCH_HOOK: EventType = { ...TERMINATE_HOOK, detailType: 'EC2 Instance-launch Lifecycle Action' };
