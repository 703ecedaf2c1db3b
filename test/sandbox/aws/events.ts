import { randomUUID } from 'node:crypto';
import { ACCOUNT, REGION } from './moto.ts';

export type AwsEvent = ReturnType<typeof envelope>;

function envelope<Detail>(source: string, detailType: string, detail: Detail, time = Date.now()) {
  const heading = { version: '0', id: randomUUID(), 'detail-type': detailType, source, account: ACCOUNT };
  return { ...heading, time: new Date(time).toISOString(), region: REGION, resources: [], detail };
}

/** `secondsLeft` backdates the warning, which is how a test gets a deadline without waiting two minutes. */
export function spotWarning(instanceId: string, { secondsLeft = 120, action = 'terminate' } = {}) {
  const detail = { 'instance-id': instanceId, 'instance-action': action };
  return envelope('aws.ec2', 'EC2 Spot Instance Interruption Warning', detail, Date.now() - (120 - secondsLeft) * 1000);
}

export function rebalanceRecommendation(instanceId: string) {
  return envelope('aws.ec2', 'EC2 Instance Rebalance Recommendation', { 'instance-id': instanceId });
}

export function stateChange(instanceId: string, state: string) {
  return envelope('aws.ec2', 'EC2 Instance State-change Notification', { 'instance-id': instanceId, state });
}

export function reservationWarning(instanceId: string, end = Date.now() + 120_000) {
  return envelope('aws.ec2', 'EC2 Capacity Reservation Instance Interruption Warning', {
    'instance-id': instanceId,
    'instance-action': 'terminate',
    'instance-termination-time': new Date(end).toISOString(),
  });
}

export function maintenance(instanceIds: string[], start: number, overrides: object = {}) {
  return envelope('aws.health', 'AWS Health Event', {
    eventArn: `arn:aws:health:${REGION}::event/EC2/AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED/sandbox`,
    service: 'EC2',
    eventTypeCode: 'AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED',
    eventTypeCategory: 'scheduledChange',
    statusCode: 'upcoming',
    eventRegion: REGION,
    startTime: new Date(start).toUTCString(),
    affectedEntities: instanceIds.map((entityValue) => ({ entityValue })),
    ...overrides,
  });
}

export function zonalShift(detailType: string, awayFrom = 'use1-az6') {
  return envelope('aws.arc-zonal-shift', detailType, { version: '0.0.1', data: '', metadata: { awayFrom } });
}

export function lifecycleAction(kind: 'launch' | 'terminate', instanceId: string, overrides: object = {}) {
  return envelope('aws.autoscaling', `EC2 Instance-${kind} Lifecycle Action`, {
    LifecycleActionToken: randomUUID(),
    AutoScalingGroupName: 'general',
    LifecycleHookName: `poolkeeper-${kind}`,
    EC2InstanceId: instanceId,
    LifecycleTransition: `autoscaling:EC2_INSTANCE_${kind === 'launch' ? 'LAUNCHING' : 'TERMINATING'}`,
    ...overrides,
  });
}

/** A lifecycle action as a hook writes it straight to a queue. */
export function flat({ id, time, detail }: ReturnType<typeof lifecycleAction>) {
  return { ...detail, RequestId: id, Time: time, AccountId: ACCOUNT, Service: 'AWS Auto Scaling' };
}

export function viaSns(message: object) {
  return { Type: 'Notification', MessageId: randomUUID(), Message: JSON.stringify(message) };
}
