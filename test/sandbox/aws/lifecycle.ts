import { randomUUID } from 'node:crypto';
import type { Answer } from '../front.ts';

export function awsError(code: string, message: string, status = 400): Answer {
  const body = `<ErrorResponse><Error><Type>Sender</Type><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`;
  return { status, body, headers: { 'content-type': 'text/xml' } };
}

/** The values of a list in a query, whose keys are numbered. */
export const listIn = (input: Record<string, string>, prefix: string) =>
  Object.keys(input)
    .filter((key) => key.startsWith(prefix))
    .map((key) => input[key]);

interface Hold {
  group: string;
  /** The token of each hook that has not been completed. */
  tokens: Map<string, string>;
  release: () => Promise<unknown>;
}

/** Lifecycle actions and the states that go with them, which moto lacks. */
export class Lifecycle {
  /** The lifecycle states that differ from moto's, which is always InService. */
  readonly states = new Map<string, string>();
  readonly #holds = new Map<string, Hold>();

  /** Holds an instance until the hook, and any other that holds it, is completed. Returns the action's token. */
  hold(instanceId: string, group: string, hook: string, state: string, release: Hold['release']) {
    const hold = this.#holds.get(instanceId) ?? { group, tokens: new Map(), release };
    hold.tokens.set(hook, randomUUID());
    this.#holds.set(instanceId, hold);
    this.states.set(instanceId, state);
    return hold.tokens.get(hook);
  }

  holding(instanceId: string) {
    return [...(this.#holds.get(instanceId)?.tokens.keys() ?? [])];
  }

  /** Auto Scaling lowers a group's size before a hook holds the instance that is to go, and moto only afterwards. */
  countLeaving(group: string) {
    return [...this.#holds].filter(([id, hold]) => hold.group === group && this.states.get(id) === 'Terminating:Wait')
      .length;
  }

  /** Answers CompleteLifecycleAction and RecordLifecycleActionHeartbeat. */
  async answer(action: string, input: Record<string, string>): Promise<Answer> {
    const { InstanceId: id = '', LifecycleHookName: hook = '', LifecycleActionToken: given } = input;
    const hold = this.#holds.get(id);
    const token = hold?.tokens.get(hook);
    if (!hold || !token || hold.group !== input.AutoScalingGroupName || (given && given !== token)) {
      return awsError('ValidationError', `No active Lifecycle Action found with instance ID ${id}`);
    }
    if (action === 'CompleteLifecycleAction') hold.tokens.delete(hook);
    if (hold.tokens.size === 0) await this.end(id);
    return { status: 200, body: `<${action}Response><${action}Result/></${action}Response>` };
  }

  /** Lets an instance go on, whatever hooks hold it. */
  async end(instanceId: string) {
    const hold = this.#holds.get(instanceId);
    if (!hold) return;
    this.#holds.delete(instanceId);
    this.states.delete(instanceId);
    await hold.release();
  }

  /** One instance that cannot be detached has the whole call refused. */
  refuseDetach(input: Record<string, string>, members: string[]) {
    const ids = listIn(input, 'InstanceIds.');
    const [stranger, busy] = [ids.find((id) => !members.includes(id)), ids.find((id) => this.states.has(id))];
    const refusal =
      (ids.length > 20 && 'At most 20 instances can be detached at a time.') ||
      (stranger && `The instance ${stranger} is not part of Auto Scaling group ${input.AutoScalingGroupName}.`) ||
      (busy && `The instance ${busy} is not in InService or Standby.`);
    return refusal ? awsError('ValidationError', refusal) : undefined;
  }

  refuseProtection(input: Record<string, string>) {
    const busy = listIn(input, 'InstanceIds.').find((id) => this.states.has(id));
    return (
      busy && awsError('ValidationError', `The instance ${busy} is not in InService or EnteringStandby or Standby.`)
    );
  }

  /** Rewrites moto's description of groups. Instances in a warm pool are not listed with their group. */
  describeGroups(xml: string) {
    return xml.replace(/<member>(?:(?!<member>).)*?<\/member>/gs, (member) => {
      const state = this.states.get(/<InstanceId>(.*?)</.exec(member)?.[1] ?? '');
      if (!state) return member;
      return state.startsWith('Warmed:') ? '' : member.replace(/(?<=<LifecycleState>)[^<]*/, state);
    });
  }

  describeWarmPool(group: string): Answer {
    const members = [...this.states]
      .filter(([id, state]) => state.startsWith('Warmed:') && this.#holds.get(id)?.group === group)
      .map(([id, state]) => `<member><InstanceId>${id}</InstanceId><LifecycleState>${state}</LifecycleState></member>`);
    const result = `<DescribeWarmPoolResult><Instances>${members.join('')}</Instances></DescribeWarmPoolResult>`;
    return { status: 200, body: `<DescribeWarmPoolResponse>${result}</DescribeWarmPoolResponse>` };
  }
}
