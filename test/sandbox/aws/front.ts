import { createServer, type IncomingMessage } from 'node:http';
import { type Answer, bodyOf, Front } from '../front.ts';
import { request } from '../http.ts';
import { LOOPBACK, listen } from '../processes.ts';
import { attachInstances } from './attach.ts';
import type { AwsCall } from './call.ts';
import { Capacity } from './capacity.ts';
import { terminateMember } from './decrement.ts';
import { findGroup } from './definitions.ts';
import { createFleet } from './fleets.ts';
import type { Iam } from './iam/iam.ts';
import { InstanceStatuses } from './instance-status.ts';
import { launchInstances } from './launch-instances.ts';
import { Launches, queryAnswer } from './launches.ts';
import { awsError, Lifecycle } from './lifecycle.ts';
import { Logs } from './logs.ts';
import { Metrics } from './metrics.ts';
import type { Moto } from './moto.ts';
import { describeOfferings } from './offerings.ts';
import { Prices } from './prices.ts';
import { RateLimits } from './rate-limits.ts';
import { ZonalShifts } from './zonal-shifts.ts';

export type { AwsCall };

export interface Surroundings {
  /** The real endpoint and CA of a cluster, where moto invents them. */
  serverOf(cluster: string): { url: string; ca: string } | undefined;
  credentialsIssued(accessKeyId: string, secret: string): void;
  machinesChanged(): Promise<unknown>;
  isRunning(instanceId: string): boolean;
}

export const isAwsWrite = ({ action }: AwsCall) => !/^(Describe|List|Get|Filter|Assume)|Message/.test(action);

/** What AWS_ENDPOINT_URL points at: moto, with what it lacks added, behind IAM. */
export class AwsFront extends Front<AwsCall> {
  url = '';
  readonly lifecycle = new Lifecycle();
  readonly launches = new Launches();
  readonly capacity = new Capacity();
  readonly prices = new Prices();
  readonly metrics = new Metrics();
  readonly logs = new Logs();
  readonly rateLimits = new RateLimits();
  readonly statuses = new InstanceStatuses((id) => this.surroundings.isRunning(id));
  readonly zonalShifts: ZonalShifts;
  /** Fields to lay over moto's account of a managed node group, by its name. */
  readonly nodeGroups = new Map<string, object>();
  /** The cluster's status, such as UPDATING. */
  clusterStatus = 'ACTIVE';
  /** EC2 states that moto passes through in no time, such as `stopping`, by instance. */
  readonly instanceStates = new Map<string, string>();
  /** The Kubernetes groups of each principal that has an access entry, which moto lacks. */
  readonly accessEntries = new Map<string, string[]>();
  /** The fronts that answer for other accounts, by account and then by the keys of the roles assumed there. */
  readonly members = new Map<string, AwsFront>();
  readonly #server = createServer({ keepAliveTimeout: 120_000 }, async (incoming, response) => {
    const bytes = await bodyOf(incoming).catch(() => undefined);
    if (!bytes) return;
    const call = callOf(incoming, bytes.toString());
    const { method, url, headers } = incoming;
    const front = this.members.get(call.accessKeyId) ?? this;
    const forward = () =>
      this.moto.descriptions.recall(call, () =>
        request(this.moto.url + url, { method, headers, agent: false }, bytes).finally(() =>
          this.moto.notice(call.action),
        ),
      );
    await this.serve(call, response, () => front.answer(call, forward));
  });

  constructor(
    private readonly moto: Moto,
    readonly iam: Iam,
    private readonly surroundings: Surroundings,
  ) {
    super();
    this.zonalShifts = new ZonalShifts(moto);
  }

  async start() {
    this.url = `http://${LOOPBACK}:${await listen(this.#server)}`;
    return this;
  }

  callsTo(action: string) {
    return this.calls.filter((call) => call.action === action);
  }

  writes() {
    return this.calls.filter(isAwsWrite);
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  /** A call that finds its bucket empty has no effect, so no witness may see it. */
  protected override async refuse(call: AwsCall) {
    return (await this.iam.refuse(call)) ?? (this.members.get(call.accessKeyId) ?? this).rateLimits.refuse(call);
  }

  /** `forward` hands the call to moto. */
  async answer(call: AwsCall, forward: () => Promise<Answer>): Promise<Answer> {
    const { action, input } = call;
    const rewritten = async (rewrite: (body: string) => string) => {
      const answer = await this.moto.inTurn(forward);
      return answer.status === 200 ? { ...answer, body: rewrite(answer.body.toString()) } : answer;
    };
    switch (action) {
      case 'CompleteLifecycleAction':
      case 'RecordLifecycleActionHeartbeat':
        return this.lifecycle.answer(action, input);
      case 'GetProducts':
        return this.prices.getProducts(call);
      case 'DescribeSpotPriceHistory':
        return this.prices.describeSpotHistory(call);
      case 'DescribeInstanceTypeOfferings':
        return describeOfferings(this.moto, call);
      case 'DescribeInstanceStatus':
        return this.statuses.describe(call);
      case 'DescribeLogGroups':
        return this.logs.describeGroups(call);
      case 'FilterLogEvents':
        return this.logs.filterEvents(call);
      case 'GetMetricData':
        return this.metrics.getData(call);
      case 'GetMetricStatistics':
        return this.metrics.getStatistics(call) ?? forward();
      case 'GetManagedResource':
        return this.zonalShifts.getManagedResource(input.name);
      case 'DescribeWarmPool':
        return this.lifecycle.describeWarmPool(input.AutoScalingGroupName);
      case 'DescribeAutoScalingGroups':
        return rewritten((xml) =>
          this.launches.describeGroups(this.launches.withTemplates(this.lifecycle.describeGroups(xml)), (group) =>
            this.lifecycle.countLeaving(group),
          ),
        );
      case 'DescribeScalingActivities':
        return this.launches.describeActivities(input.AutoScalingGroupName);
      case 'DescribeInstanceRefreshes':
        return this.launches.describeRefreshes(input.AutoScalingGroupName);
      case 'DescribeNodegroup':
        return rewritten((json) =>
          JSON.stringify({ nodegroup: { ...JSON.parse(json).nodegroup, ...this.nodeGroups.get(input.nodeGroup) } }),
        );
      case 'SetDesiredCapacity':
        return this.#changeMachines(async () => {
          const { AutoScalingGroupName: group, DesiredCapacity } = input;
          const swallowed = this.launches.swallows(
            group,
            Number(DesiredCapacity),
            (await this.#membersOf(group)).length,
          );
          const leaving = this.lifecycle.countLeaving(group);
          if (!swallowed && leaving === 0) return forward();
          const resize = { AutoScalingGroupName: group, DesiredCapacity: Number(DesiredCapacity) + leaving };
          if (!swallowed) await this.moto.autoScaling.setDesiredCapacity(resize);
          return queryAnswer(action);
        });
      case 'LaunchInstances':
        return this.#changeMachines(() => launchInstances(this.moto, this.launches, this.capacity, call));
      case 'CreateFleet':
        return this.#changeMachines(() => createFleet(this.moto, this.capacity, this.prices, call));
      case 'AttachInstances': {
        const findState = (id: string) => (this.capacity.isPending(id) ? 'pending' : this.instanceStates.get(id));
        return this.moto.inTurn(() => attachInstances(this.moto, this.launches, call, findState));
      }
      case 'DeleteAutoScalingGroup':
        return this.#changeMachines(async () =>
          (await this.#membersOf(input.AutoScalingGroupName)).length > 0
            ? awsError('ResourceInUse', 'You cannot delete an AutoScalingGroup while there are instances in it.')
            : forward(),
        );
      case 'DeleteNodegroup':
        return this.#changeMachines(async () => {
          const [{ name }] = this.nodeGroups.get(input.nodeGroup).resources.autoScalingGroups;
          await this.moto.autoScaling.deleteAutoScalingGroup({ AutoScalingGroupName: name });
          return forward();
        });
      case 'CreateTags':
      case 'CreateOrUpdateTags':
      case 'DeleteTags':
      case 'SuspendProcesses':
      case 'ResumeProcesses':
        return this.moto.inTurn(forward);
      case 'SetInstanceProtection':
        return this.lifecycle.refuseProtection(input) ?? this.moto.inTurn(forward);
      case 'DescribeLifecycleHooks':
        return rewritten(withGlobalTimeouts);
      case 'DescribeInstances':
        return rewritten((xml) => this.#withInstanceStates(this.capacity.describeInstances(xml)));
      case 'DescribeCluster':
        return rewritten((json) => this.#withServer(json));
      case 'DescribeAccessEntry': {
        const kubernetesGroups = this.accessEntries.get(input.principal);
        if (kubernetesGroups) return { status: 200, body: JSON.stringify({ accessEntry: { kubernetesGroups } }) };
        return { status: 404, body: '{}', headers: { 'x-amzn-errortype': 'ResourceNotFoundException' } };
      }
      case 'AssumeRole':
        return rewritten((xml) => {
          const accessKeyId = /<AccessKeyId>(.*?)</.exec(xml)[1];
          const front = this.members.get(input.RoleArn.split(':')[4]) ?? this;
          this.members.set(accessKeyId, front);
          this.iam.sessions.set(accessKeyId, input.RoleArn);
          front.surroundings.credentialsIssued(accessKeyId, /<SecretAccessKey>(.*?)</.exec(xml)[1]);
          return xml;
        });
      case 'DetachInstances':
        return this.#changeMachines(async () => (await this.#detachRefusal(input)) ?? forward());
      case 'UpdateAutoScalingGroup':
      case 'TerminateInstances':
        return this.#changeMachines(forward);
      case 'TerminateInstanceInAutoScalingGroup':
        return this.#changeMachines(() => terminateMember(this.moto, this.launches, input, forward));
      default:
        return forward();
    }
  }

  async #changeMachines(change: () => Promise<Answer>) {
    const answer = await this.moto.inTurn(change);
    await this.surroundings.machinesChanged();
    return answer;
  }

  async #membersOf(group: string) {
    return (await findGroup(this.moto, group))?.Instances.map(({ InstanceId }) => InstanceId) ?? [];
  }

  /** moto detaches anything, where AWS takes only members that are in service. */
  async #detachRefusal(input: AwsCall['input']) {
    return this.lifecycle.refuseDetach(input, await this.#membersOf(input.AutoScalingGroupName));
  }

  #withInstanceStates(xml: string) {
    const pending = [...this.capacity.pending].map((id) => [id, 'pending']);
    return [...pending, ...this.instanceStates].reduce(
      (text, [id, state]) =>
        text.replace(new RegExp(`(<instanceId>${id}<.*?<instanceState>.*?<name>)[^<]*`, 's'), `$1${state}`),
      xml,
    );
  }

  #withServer(json: string) {
    const { cluster } = JSON.parse(json);
    const server = this.surroundings.serverOf(cluster.name);
    // One of another control plane in this account, which a selector only reads the tags of.
    if (!server) return JSON.stringify({ cluster: { ...cluster, endpoint: `https://${LOOPBACK}:1` } });
    return JSON.stringify({
      cluster: {
        ...cluster,
        status: this.clusterStatus,
        zonalShiftConfig: { enabled: this.zonalShifts.isEnabled },
        endpoint: server.url,
        certificateAuthority: { data: btoa(server.ca) },
      },
    });
  }
}

export function callOf(incoming: IncomingMessage, body: string): AwsCall {
  const scope = /Credential=([^,]+)/.exec(incoming.headers.authorization ?? '')?.[1] ?? '';
  const [accessKeyId, , region, service] = scope.split('/');
  return {
    accessKeyId,
    region,
    service: service === 'monitoring' ? 'cloudwatch' : service,
    ...parseOperation(incoming, body),
  };
}

function parseOperation({ method, headers, url = '' }: IncomingMessage, body: string) {
  const target = headers['x-amz-target'];
  if (target) return { action: String(target).split('.')[1], input: JSON.parse(body) };
  const [, clusters, name, part, principal] = url.split('?')[0].split('/').map(decodeURIComponent);
  if (clusters === 'managedresources') return { action: 'GetManagedResource', input: { name } };
  if (part === 'node-groups')
    return {
      action: `${method === 'DELETE' ? 'Delete' : 'Describe'}Nodegroup`,
      input: { name, nodeGroup: principal },
    };
  if (clusters === 'clusters') {
    return {
      action: (principal && 'DescribeAccessEntry') || (name && 'DescribeCluster') || 'ListClusters',
      input: { name, principal },
    };
  }
  const input = Object.fromEntries(new URLSearchParams(body));
  return { action: input.Action, input };
}

/** The cap on a hook is a hundred heartbeat timeouts, or 48 hours. moto always says the latter. */
function withGlobalTimeouts(xml: string) {
  return xml.replace(/<member>.*?<\/member>/gs, (hook) => {
    const limit = Math.min(172_800, 100 * Number(/<HeartbeatTimeout>(\d+)/.exec(hook)?.[1]));
    return hook.replace(/(?<=<GlobalTimeout>)\d+/, String(limit));
  });
}
