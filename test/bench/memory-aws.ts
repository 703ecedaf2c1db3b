import { createHash, randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { type AwsCall, callOf } from '../sandbox/aws/front.ts';
import { queryAnswer } from '../sandbox/aws/launches.ts';
import { listIn } from '../sandbox/aws/lifecycle.ts';
import { ACCOUNT, REGION } from '../sandbox/aws/moto.ts';
import type { RateLimits } from '../sandbox/aws/rate-limits.ts';
import { type Answer, bodyOf, Front } from '../sandbox/front.ts';
import { LOOPBACK, listen } from '../sandbox/processes.ts';
import { members, xml } from './api-objects.ts';

const GROUP = 'spot';
const LONG_POLL = 1000;

const toReceipt = ({ Id, MessageBody }) => ({
  Id,
  MD5OfMessageBody: createHash('md5').update(MessageBody).digest('hex'),
});

/**
 * The little of AWS that a storm needs, answered from memory. moto takes tens of milliseconds of processor time for a
 * call, and would be what is measured.
 */
export class MemoryAws extends Front<AwsCall> {
  url = '';
  capacityRebalance = true;
  /** The most messages that a poller gets at once. */
  batchSize = 10;
  /** Left out where it is the functions' own speed that is measured. */
  rateLimits: RateLimits | undefined;
  /** The group's instances, which all belong to the cluster `storm`. Each one's Node is named after it. */
  readonly members = new Set<string>();
  readonly detached = new Set<string>();
  readonly #visible = new Map<string, object[]>();
  readonly #sent = new Map<string, { Body: string; SentTimestamp: string; deliveries: number }>();
  readonly #arrivals = new EventEmitter().setMaxListeners(0);
  readonly #server = createServer({ keepAliveTimeout: 120_000 }, async (incoming, response) => {
    const bytes = await bodyOf(incoming).catch(() => undefined);
    const call = bytes && callOf(incoming, bytes.toString());
    if (call) await this.serve(call, response, async () => this.rateLimits?.refuse(call) ?? this.#answer(call));
  });

  constructor(private readonly serverOf: (cluster: string) => { url: string; ca: string }) {
    super();
  }

  async start() {
    this.url = `http://${LOOPBACK}:${await listen(this.#server)}`;
    return this;
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  queue(name: string) {
    const url = `${this.url}/${ACCOUNT}/${name}`;
    this.#visible.set(url, []);
    return { url, arn: `arn:aws:sqs:${REGION}:${ACCOUNT}:${name}` };
  }

  /** What a poller calls. A message is delivered again only if the function asks for that. */
  readonly sqs = {
    sendMessage: ({ QueueUrl, MessageBody, DelaySeconds = 0 }) => {
      const id = randomUUID();
      this.#sent.set(id, { Body: MessageBody, SentTimestamp: String(Date.now()), deliveries: 0 });
      this.#show(QueueUrl, id, DelaySeconds);
    },
    receiveMessage: async ({ QueueUrl }) => {
      const [waiting, signal] = [this.#visible.get(QueueUrl), AbortSignal.timeout(LONG_POLL)];
      while (waiting.length === 0 && !signal.aborted) await once(this.#arrivals, QueueUrl, { signal }).catch(() => {});
      return { Messages: waiting.splice(0, this.batchSize) };
    },
    deleteMessageBatch: async () => ({}),
  };

  #show(queue: string, id: string, seconds: number) {
    const message = this.#sent.get(id);
    message.deliveries += 1;
    const Attributes = { SentTimestamp: message.SentTimestamp, ApproximateReceiveCount: String(message.deliveries) };
    const show = () => {
      this.#visible.get(queue).push({ MessageId: id, ReceiptHandle: id, Body: message.Body, Attributes });
      this.#arrivals.emit(queue);
    };
    if (seconds > 0) setTimeout(show, seconds * 1000).unref();
    else show();
  }

  #answer({ action, input }: AwsCall): Answer {
    const json = (value: object) => ({ status: 200, body: JSON.stringify(value) });
    const listed = (prefix: string) => listIn(input, prefix);
    switch (action) {
      case 'SendMessage':
        this.sqs.sendMessage(input);
        return json(toReceipt(input));
      case 'SendMessageBatch':
        for (const entry of input.Entries) this.sqs.sendMessage({ ...entry, QueueUrl: input.QueueUrl });
        return json({ Successful: input.Entries.map(toReceipt) });
      case 'ChangeMessageVisibility':
        this.#show(input.QueueUrl, input.ReceiptHandle, Number(input.VisibilityTimeout));
        return json({});
      case 'DescribeCluster': {
        const { url: endpoint, ca } = this.serverOf(input.name);
        return json({
          cluster: { name: input.name, status: 'ACTIVE', endpoint, certificateAuthority: { data: btoa(ca) } },
        });
      }
      case 'DescribeInstances':
        return this.#instances(listed('Filter.1.Value.'));
      case 'DescribeAutoScalingGroups':
        return queryAnswer(
          action,
          xml({ AutoScalingGroups: listed('AutoScalingGroupNames.').includes(GROUP) ? this.#group() : '' }),
        );
      case 'CreateTags':
        return { status: 200, body: xml({ CreateTagsResponse: xml({ return: true }) }) };
      case 'DetachInstances':
        for (const id of listed('InstanceIds.')) this.detached.add(id);
        return queryAnswer(action);
      default:
        throw new Error(`${action} is not modelled`);
    }
  }

  #instances(ids: string[]) {
    const items = ids.map((id) => {
      const tags = {
        'eks:cluster-name': 'storm',
        ...(!this.detached.has(id) && { 'aws:autoscaling:groupName': GROUP }),
      };
      const tagSet = Object.entries(tags).map(([key, value]) => xml({ item: xml({ key, value }) }));
      return xml({ item: xml({ instanceId: id, privateDnsName: id, tagSet: tagSet.join('') }) });
    });
    const reservationSet = xml({ item: xml({ instancesSet: items.join('') }) });
    return { status: 200, body: xml({ DescribeInstancesResponse: xml({ reservationSet }) }) };
  }

  #group() {
    const inService = [...this.members].filter((id) => !this.detached.has(id));
    const Instances = members(
      inService.map((InstanceId) => ({ InstanceId, LifecycleState: 'InService', AvailabilityZone: `${REGION}a` })),
    );
    const { capacityRebalance: CapacityRebalance, members: all } = this;
    return members([
      { AutoScalingGroupName: GROUP, DesiredCapacity: all.size, MaxSize: 5000, CapacityRebalance, Instances },
    ]);
  }
}
