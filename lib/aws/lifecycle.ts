import {
  CompleteLifecycleActionCommand,
  RecordLifecycleActionHeartbeatCommand,
  type RecordLifecycleActionHeartbeatCommandInput,
} from '@aws-sdk/client-auto-scaling';
import type { Hook } from '../cluster/formats/interruption-event.ts';
import type { Aws } from './account.ts';
import { call, isValidationError } from './call.ts';

/** `absent` means that the action was already over: completed before, or timed out. */
export type HookAnswer = 'done' | 'absent';

export function sendHeartbeat({ autoScaling, options }: Aws, hook: Hook, instanceId: string): Promise<HookAnswer> {
  const command = new RecordLifecycleActionHeartbeatCommand(identify(hook, instanceId));
  return awaitAnswer(call('autoscaling:RecordLifecycleActionHeartbeat', autoScaling.send(command, options)));
}

/** Always CONTINUE: ABANDON would cancel other people's hooks. */
export function completeHook({ autoScaling, options }: Aws, hook: Hook, instanceId: string): Promise<HookAnswer> {
  const command = new CompleteLifecycleActionCommand({
    ...identify(hook, instanceId),
    LifecycleActionResult: 'CONTINUE',
  });
  return awaitAnswer(call('autoscaling:CompleteLifecycleAction', autoScaling.send(command, options)));
}

function identify({ name, group, token }: Hook, InstanceId: string): RecordLifecycleActionHeartbeatCommandInput {
  return { AutoScalingGroupName: group, LifecycleHookName: name, LifecycleActionToken: token, InstanceId };
}

async function awaitAnswer(pending: Promise<unknown>): Promise<HookAnswer> {
  try {
    await pending;
    return 'done';
  } catch (error) {
    if (isValidationError(error, /No active Lifecycle Action found|not found/i)) return 'absent';
    throw error;
  }
}
