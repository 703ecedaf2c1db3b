import { FUNCTIONS, type FunctionName, MAX_RECEIVE_COUNT } from '../../../infra/blueprint/functions.ts';
import { deriveNames } from '../../../infra/blueprint/names.ts';
import { listHubPatterns } from '../../../infra/blueprint/rules.ts';
import { loadConfig } from '../../../lib/config/load.ts';
import type { AwsEvent } from '../aws/events.ts';
import type { Logs } from '../aws/logs.ts';
import { ACCOUNT, awsEnvironment, KEYS, type Moto, REGION } from '../aws/moto.ts';
import { until } from '../until.ts';
import { LambdaFunction } from './function.ts';
import { Poller, type Queue } from './poller.ts';

export interface DeployOptions {
  /** Seconds, for the functions. The queues hide a message for five more. */
  timeout?: number;
  /** Which queues are polled from the start, and by how many environments. */
  pollers?: { interruption?: number; work?: number };
  env?: Record<string, string>;
  /** The folder of the built functions, if they are not this checkout's. */
  bundles?: string;
  /** Queues and a bus that exist already. */
  stack?: Awaited<ReturnType<typeof createStack>>;
}

interface Site {
  name: string;
  moto: Moto;
  node: string;
  endpoint: string;
  configFile: string;
  logs?: Logs;
}

export type Deployment = Awaited<ReturnType<typeof deploy>>;

/** A bus with its rules, the three queues and the four functions. */
export async function deploy(
  { name, moto, node, endpoint, configFile, logs: cloudWatchLogs }: Site,
  { timeout = 30, pollers: polling, env, stack, bundles }: DeployOptions,
) {
  const { sqs, events } = moto;
  const { bus, queues } = stack ?? (await createStack(name, moto, timeout, configFile));

  const deployed = deriveNames(await loadConfig(configFile), {}).prefix;
  cloudWatchLogs?.createGroups(deployed);
  const output: string[] = [];
  const createFunction = (name: FunctionName) =>
    new LambdaFunction(name, {
      node,
      bundles,
      timeout: timeout * 1000,
      onOutput: (line: string) => output.push(line),
      onLog: (line: string) => cloudWatchLogs?.print(name, line, Date.now(), deployed),
      env: {
        ...awsEnvironment(endpoint, KEYS[FUNCTIONS[name].role]),
        NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE,
        POOLKEEPER_CONFIG: configFile,
        POOLKEEPER_WORK_QUEUE_URL: queues.work.url,
        POOLKEEPER_DEAD_LETTER_QUEUE_URL: queues.deadLetter.url,
        ...env,
      },
    });
  const functions = {
    interruption: createFunction('interruption'),
    reconcile: createFunction('reconcile'),
    schedule: createFunction('schedule'),
    replay: createFunction('replay'),
  };
  const pollers = {
    interruption: new Poller(sqs, queues.interruption, functions.interruption),
    work: new Poller(sqs, queues.work, functions.reconcile),
  };
  pollers.interruption.start(polling?.interruption ?? 1);
  pollers.work.start(polling?.work ?? 1);

  const lines = () => output.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line));
  /** The log entries that have all the given fields. */
  const logs = (fields: object = {}) =>
    lines().filter((line) => line.action && Object.entries(fields).every(([key, value]) => line[key] === value));

  return {
    queues,
    functions,
    pollers,
    output,
    logs,
    logged: (fields: object) => until(`${JSON.stringify(fields)} is logged`, () => logs(fields)[0]),
    metrics: () => lines().filter((line) => line._aws && line.Reason),
    totals: () => lines().filter((line) => line._aws && !line.Reason),

    /** Through EventBridge, as AWS would send them. */
    async publish(...published: AwsEvent[]) {
      for (const event of published) {
        const entry = { Source: event.source, DetailType: event['detail-type'], Detail: JSON.stringify(event.detail) };
        await events.putEvents({ Entries: [{ ...entry, EventBusName: bus, Time: new Date(event.time) }] });
      }
    },

    /** Straight onto a queue. */
    async send(body: object | string, queue = queues.interruption, MessageAttributes = {}) {
      const MessageBody = typeof body === 'string' ? body : JSON.stringify(body);
      await sqs.sendMessage({ QueueUrl: queue.url, MessageBody, MessageAttributes });
    },

    /** Looks at a queue's visible messages without taking them. */
    async peek(queue: Queue) {
      const request = {
        QueueUrl: queue.url,
        MaxNumberOfMessages: 10,
        VisibilityTimeout: 0,
        MessageAttributeNames: ['All'],
      };
      return (await sqs.receiveMessage(request)).Messages ?? [];
    },

    async stop() {
      const stopping = Promise.all(Object.values(pollers).map((poller) => poller.stop()));
      const kill = () => Object.values(functions).forEach((each) => void each.kill());
      kill();
      await stopping;
      kill();
    },
  };
}

async function createStack(name: string, { sqs, events }: Moto, timeout: number, configFile: string) {
  const createQueue = async (suffix: string, Attributes = {}): Promise<Queue> => {
    const { QueueUrl } = await sqs.createQueue({ QueueName: `${name}-${suffix}`, Attributes });
    return { url: QueueUrl, arn: `arn:aws:sqs:${REGION}:${ACCOUNT}:${name}-${suffix}` };
  };
  const deadLetter = await createQueue('dead-letters');
  const attributes = {
    VisibilityTimeout: String(timeout + 5),
    RedrivePolicy: JSON.stringify({ deadLetterTargetArn: deadLetter.arn, maxReceiveCount: MAX_RECEIVE_COUNT }),
  };
  const queues = {
    deadLetter,
    interruption: await createQueue('interruptions', attributes),
    work: await createQueue('work', attributes),
  };

  await events.createEventBus({ Name: name });
  for (const { name: Rule, pattern } of listHubPatterns(await loadConfig(configFile))) {
    await events.putRule({ EventBusName: name, Name: Rule, EventPattern: JSON.stringify(pattern) });
    await events.putTargets({ EventBusName: name, Rule, Targets: [{ Id: 'queue', Arn: queues.interruption.arn }] });
  }
  return { bus: name, queues };
}
