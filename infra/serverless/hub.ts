import { BATCH_SIZE, CONFIG_FILE, FUNCTION_NAMES, type FunctionName } from '../blueprint/functions.ts';
import { type Hub, planHub } from '../blueprint/hub.ts';
import { capitalize } from '../blueprint/parts.ts';
import { type Bundles, writeArtifact } from './artifact.ts';
import { readInvocation } from './invocation.ts';
import {
  buildPlainResources,
  buildQueueResources,
  buildRoleResources,
  DEAD_LETTER_QUEUE,
  merge,
  type Resources,
  toArn,
  toRuleResource,
} from './resources.ts';

/** The values of serverless.yml. */
export async function describe(options: unknown, getBundles: () => Promise<Bundles>): Promise<object> {
  const { stage, params, config, configText, site } = await readInvocation(options, [
    'interruptionQueue',
    'workQueue',
    'deadLetterQueue',
  ]);
  const hub = planHub(config, { ...params, stage }, site);
  for (const warning of hub.warnings) console.warn(`Warning: ${warning}`);
  return {
    service: config.name,
    stage,
    region: site.region,
    logRetentionInDays: hub.logRetentionDays,
    artifact: await writeArtifact(`.poolkeeper/${hub.prefix}.zip`, await getBundles(), configText),
    environment: {
      POOLKEEPER_CONFIG: CONFIG_FILE,
      POOLKEEPER_DEPLOYMENT: hub.prefix,
      POOLKEEPER_WORK_QUEUE_URL: { Ref: 'WorkQueue' },
      POOLKEEPER_DEAD_LETTER_QUEUE_URL: { Ref: DEAD_LETTER_QUEUE },
    },
    functions: Object.fromEntries(FUNCTION_NAMES.map((name) => [name, toFunction(name, hub)])),
    resources: merge(buildResources(hub)),
    // Through the template, which works on every version of either framework.
    extensions: Object.fromEntries(
      FUNCTION_NAMES.filter((name) => hub.functions[name].chains).map((name) => [
        toFunctionId(name),
        { Properties: { RecursiveLoop: 'Allow' } },
      ]),
    ),
  };
}

/** The logical id that the frameworks give a function. */
function toFunctionId(name: FunctionName): string {
  return `${capitalize(name)}LambdaFunction`;
}

function toFunction(name: FunctionName, { functions, queues, vpc }: Hub): object {
  const { name: fullName, timeout, memorySize, role, queue } = functions[name];
  const source = queue && queues[queue];
  const arn = source && ('adopted' in source ? source.adopted : toArn(`${capitalize(queue)}Queue`));
  return {
    name: fullName,
    handler: `${name}/index.handler`,
    timeout,
    memorySize,
    role: toArn(`${capitalize(role)}Role`),
    ...(vpc && role === 'controller' && { vpc }),
    events: arn ? [{ sqs: { arn, batchSize: BATCH_SIZE, functionResponseType: 'ReportBatchItemFailures' } }] : [],
  };
}

function buildResources({ queues, roles, rules, timers, bus, monitoring, provisioned }: Hub): Resources[] {
  const resources = [
    'adopted' in queues.interruption ? {} : buildQueueResources('InterruptionQueue', queues.interruption),
    buildQueueResources('WorkQueue', queues.work),
    buildQueueResources(DEAD_LETTER_QUEUE, queues.deadLetter),
    buildRoleResources('ControllerRole', roles.controller),
    buildRoleResources('SchedulerRole', roles.scheduler),
    ...rules.map((rule) =>
      toRuleResource(
        rule,
        { EventBusName: rule.bus && { Ref: 'MemberBus' }, EventPattern: rule.pattern },
        { Arn: toArn('InterruptionQueue') },
        ['InterruptionQueue', DEAD_LETTER_QUEUE],
      ),
    ),
    ...buildPlainResources(monitoring, []),
    ...buildPlainResources(provisioned, [
      toFunctionId('interruption'),
      toFunctionId('reconcile'),
      ...rules.map(({ id }) => id),
    ]),
  ];
  for (const timer of timers) {
    const FunctionName = toArn(toFunctionId(timer.invokes));
    const Properties = {
      Action: 'lambda:InvokeFunction',
      FunctionName,
      Principal: 'events.amazonaws.com',
      SourceArn: timer.arn,
    };
    resources.push(
      toRuleResource(timer, { ScheduleExpression: timer.schedule }, { Arn: FunctionName, Input: timer.input }),
      {
        [`${timer.id}Permission`]: { Type: 'AWS::Lambda::Permission', Properties },
      },
    );
  }
  if (bus) resources.push({ MemberBus: { Type: 'AWS::Events::EventBus', Properties: { Name: bus.name } } });
  if (bus?.policy) {
    const Properties = {
      EventBusName: { Ref: 'MemberBus' },
      StatementId: bus.policy.id,
      Statement: bus.policy.statement,
    };
    resources.push({ MemberBusPolicy: { Type: 'AWS::Events::EventBusPolicy', Properties } });
  }
  return resources;
}
