import { isWildcardOnlyAction } from '@cloud-copilot/iam-simulate';
import { buildArn } from '../../../../infra/blueprint/site.ts';
import type { AwsCall } from '../call.ts';
import { type Request, toRequestTagKeys, toResourceTagKeys } from './evaluate.ts';
import { listFleetRequests, listForwardedRequests } from './fleet-requests.ts';
import type { Tagged, TaggedResources } from './tagged.ts';

// Which resources and condition keys a call has:
// https://docs.aws.amazon.com/service-authorization/latest/reference/reference_policies_actions-resources-contextkeys.html

/** Stands for the part of an ARN that AWS makes up. */
const GENERATED = 'AbC123';

type Resource = string | (Partial<Tagged> & { arn: string; context?: Request['context'] });

interface Place {
  /** Makes an ARN in the caller's account and region, unless it is given one. */
  toArn(resource: string, given?: string): string;
  tagged: TaggedResources;
}

const RESOURCES: Record<string, (call: AwsCall, place: Place) => Resource[] | Promise<Resource[]>> = {
  async autoscaling(call, { toArn, tagged }) {
    const named = listValues(call, /^(AutoScalingGroupName|Tags\.member\.\d+\.ResourceId)$/);
    // Auto Scaling answers a call about an instance that is in no group with a ValidationError.
    const names = named.length > 0 ? named : await tagged.listGroupsOf(call, listValues(call, /^InstanceId/, 1));
    const toMissing = (name: string) => toArn(`autoScalingGroup:${GENERATED}:autoScalingGroupName/${name}`);
    return Promise.all(names.map(async (name) => (await tagged.findGroup(call, name)) ?? toMissing(name)));
  },
  ec2: (call, { toArn, tagged }) =>
    Promise.all(
      listValues(call, /^(InstanceId|ResourceId)\.\d+$/, 1).map(async (id) => ({
        arn: toArn(`instance/${id}`),
        tags: await tagged.readInstanceTags(call, id),
      })),
    ),
  eks({ input: { name, nodeGroup, principal } }, { toArn }) {
    if (nodeGroup) return [toArn(`nodegroup/${name}/${nodeGroup}/${GENERATED}`)];
    if (!principal) return [toArn(`cluster/${name}`)];
    return [toArn(`access-entry/${name}/role/${principal.split(':')[4]}/${principal.split('/').at(-1)}/${GENERATED}`)];
  },
  events({ action, input: { Entries, Name, EventBusName } }, { toArn }) {
    if (action.endsWith('Rule')) return [toArn(EventBusName ? `rule/${EventBusName}/${Name}` : `rule/${Name}`)];
    if (!Entries) return [toArn(`event-bus/${Name}`, Name)];
    return Entries.map(({ EventBusName: bus = 'default', Source, DetailType }) => ({
      arn: toArn(`event-bus/${bus}`, bus),
      context: { 'events:source': [Source], 'events:detail-type': [DetailType] },
    }));
  },
  sqs({ region, input: { QueueUrl, QueueName, QueueOwnerAWSAccountId } }, { toArn }) {
    const [owner, name] = QueueUrl?.split('/').slice(-2) ?? [QueueOwnerAWSAccountId, QueueName];
    return [owner ? `arn:aws:sqs:${region}:${owner}:${name}` : toArn(name)];
  },
  // IAM knows only load balancers as ARC's resources.
  'arc-zonal-shift': ({ input: { name } }) => [{ arn: '*', context: { 'arc-zonal-shift:ResourceIdentifier': name } }],
  cloudwatch: ({ input }, { toArn }) => input.AlarmNames?.map((name) => toArn(`alarm:${name}`)) ?? ['*'],
  iam: ({ input }, { toArn }) => [toArn(`instance-profile/${input.InstanceProfileName}`)],
  logs: ({ input: { logGroupName = '' } }, { toArn }) => [toArn(`log-group:${logGroupName}:log-stream:`)],
  secretsmanager: ({ input: { SecretId } }, { toArn }) => [toArn(`secret:${SecretId}-${GENERATED}`, SecretId)],
  ssm: ({ input: { Name } }, { toArn }) => [toArn(`parameter/${Name.replace(/^\//, '')}`, Name)],
  sns: ({ input }) => [input.TopicArn],
  sts: ({ input }) => [input.RoleArn],
};

/** What IAM is asked before a call from that account may go ahead. */
export async function listRequests(call: AwsCall, account: string, tagged: TaggedResources): Promise<Request[]> {
  const { service, region } = call;
  const name = call.action === 'SendMessageBatch' ? 'SendMessage' : call.action;
  const action = `${service}:${name}`;
  if (action === 'sts:GetCallerIdentity') return [];
  if (action === 'ec2:CreateFleet') return listFleetRequests(call, account, tagged);
  if (await isWildcardOnlyAction(service, name)) return [{ action, resource: '*' }];

  const toArn = (resource: string, given = '') =>
    given.startsWith('arn:') ? given : buildArn({ partition: 'aws', region, account }, service, resource);
  const resources = await RESOURCES[service](call, { toArn, tagged });
  const own = resources
    .map((each) => (typeof each === 'string' ? { arn: each } : each))
    .map(({ arn, tags = {}, context }) => ({
      action,
      resource: arn,
      context: { ...toResourceTagKeys(tags), ...toRequestKeys(call), ...context },
    }));
  return action === 'autoscaling:LaunchInstances' ? [...own, ...listForwardedRequests(call, account)] : own;
}

function toRequestKeys({ input }: AwsCall) {
  const tags = Object.keys(input)
    .filter((field) => /^Tags?\.(member\.)?\d+\.Key$/.test(field))
    .map((field) => [input[field], input[field.replace(/Key$/, 'Value')] ?? '']);
  return {
    ...toRequestTagKeys(Object.fromEntries(tags)),
    ...(input.ForceDelete && { 'autoscaling:ForceDelete': input.ForceDelete }),
  };
}

/** With too few, the call would go ahead unchecked. */
function listValues({ action, input }: AwsCall, field: RegExp, fewest = 0) {
  const values = Object.keys(input).flatMap((key) => (field.test(key) ? input[key] : []));
  if (values.length < fewest) throw new Error(`The resources of ${action} are not known`);
  return values;
}
