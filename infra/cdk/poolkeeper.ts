import { Duration, RemovalPolicy, Stack, Token } from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as events from 'aws-cdk-lib/aws-events';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import * as logs from 'aws-cdk-lib/aws-logs';
import * as sqs from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { METRIC_NAMESPACE, type MetricName } from '../../lib/planner/metrics.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import { BATCH_SIZE, CONFIG_FILE, type FunctionName, RUNTIME } from '../blueprint/functions.ts';
import { type Hub, planHub, type TimerPlan } from '../blueprint/hub.ts';
import { capitalize } from '../blueprint/parts.ts';
import { packageCode } from './code.ts';
import { type PoolkeeperConfig, type PreparedConfig, prepareConfig } from './config.ts';
import { acknowledge, createPlain, createQueue, createRole, createRule, toSite, toTarget, warn } from './parts.ts';

export interface PoolkeeperProps {
  /** The path of poolkeeper.yaml, or its content as an object. */
  readonly config: string | PoolkeeperConfig;
  /**
   * With the configuration's `name`, starts the name of every resource.
   * @default 'dev'
   */
  readonly stage?: string;
  /** A name for the queue. An existing queue, or its ARN, is adopted, and keeps its own rules and policy. */
  readonly interruptionQueue?: string | sqs.IQueue;
  /** A name for the queue. */
  readonly workQueue?: string;
  /** A name for the queue. */
  readonly deadLetterQueue?: string;
  /** For clusters with private endpoints. It wins over the configuration's `deployment.vpc`. */
  readonly vpc?: ec2.IVpc;
  /** @default the private subnets with egress */
  readonly vpcSubnets?: ec2.SubnetSelection;
  /** @default a new one, which allows all outbound traffic */
  readonly securityGroups?: ec2.ISecurityGroup[];
}

/** Poolkeeper's queues, rules, functions and roles. */
export class Poolkeeper extends Construct {
  readonly queues: { interruption: sqs.IQueue; work: sqs.IQueue; deadLetter: sqs.IQueue };
  readonly functions: Record<FunctionName, lambda.Function>;
  /** The controller is the one that clusters have to let in. */
  readonly roles: { controller: iam.Role; scheduler: iam.Role };
  /** Those of the functions, when `vpc` is given. The clusters have to admit them on port 443. */
  readonly securityGroups: ec2.ISecurityGroup[];
  private readonly hub: Hub;

  constructor(scope: Construct, id: string, props: PoolkeeperProps) {
    super(scope, id);
    const prepared = prepareConfig(props.config);
    const { vpc, interruptionQueue: given } = props;
    if (Token.isUnresolved(props.stage)) throw new InputError('The stage cannot be a token.');
    if (!vpc && (props.vpcSubnets || props.securityGroups))
      throw new InputError('vpcSubnets and securityGroups need a vpc.');
    if (props.securityGroups?.length === 0)
      throw new InputError('securityGroups cannot be empty. Leave it out to get a new one.');
    this.securityGroups = vpc ? (props.securityGroups ?? [new ec2.SecurityGroup(this, 'SecurityGroup', { vpc })]) : [];
    if (vpc) {
      const securityGroupIds = this.securityGroups.map(({ securityGroupId }) => securityGroupId);
      prepared.config.deployment.vpc = { subnetIds: vpc.selectSubnets(props.vpcSubnets).subnetIds, securityGroupIds };
    }
    // A queue's own ARN may be one token, in which nothing would show that it is an ARN.
    const interruptionQueue =
      typeof given === 'object'
        ? Stack.of(this).formatArn({
            service: 'sqs',
            account: given.env.account,
            region: given.env.region,
            resource: given.queueName,
          })
        : given;
    const hub = planHub(prepared.config, { ...props, interruptionQueue }, toSite(this));
    this.hub = hub;
    warn(this, hub.warnings);

    const deadLetter = createQueue(this, 'DeadLetterQueue', hub.queues.deadLetter);
    const { interruption } = hub.queues;
    this.queues = {
      deadLetter,
      work: createQueue(this, 'WorkQueue', hub.queues.work, deadLetter),
      interruption:
        'adopted' in interruption
          ? sqs.Queue.fromQueueArn(this, 'InterruptionQueue', interruption.adopted)
          : createQueue(this, 'InterruptionQueue', interruption, deadLetter),
    };
    this.roles = {
      controller: createRole(this, 'ControllerRole', hub.roles.controller),
      scheduler: createRole(this, 'SchedulerRole', hub.roles.scheduler),
    };
    this.functions = {
      interruption: this.createFunction('interruption', prepared, props),
      reconcile: this.createFunction('reconcile', prepared, props),
      schedule: this.createFunction('schedule', prepared, props),
      replay: this.createFunction('replay', prepared, props),
    };

    const bus = hub.bus && new events.EventBus(this, 'MemberBus', { eventBusName: hub.bus.name });
    if (bus && hub.bus?.policy) {
      new events.CfnEventBusPolicy(this, 'MemberBusPolicy', {
        eventBusName: bus.eventBusName,
        statementId: hub.bus.policy.id,
        statement: hub.bus.policy.statement,
      });
    }
    const toQueue = toTarget(this.queues.interruption.queueArn, deadLetter);
    const rules = hub.rules.map((rule) => createRule(this, rule, toQueue, rule.bus ? bus : undefined));
    // With their policies, without which the first events would be refused.
    for (const rule of rules) rule.node.addDependency(this.queues.interruption, deadLetter);
    for (const timer of hub.timers) this.createTimer(timer);
    createPlain(this, hub.monitoring, []);
    createPlain(this, hub.provisioned, [this.functions.interruption, this.functions.reconcile, ...rules]);
  }

  /** One of Poolkeeper's metrics: over the whole deployment, or for the dimensions that are given. */
  metric(metricName: MetricName, options: cloudwatch.MetricOptions = {}): cloudwatch.Metric {
    const dimensionsMap = { service: this.hub.prefix, ...options.dimensionsMap };
    return new cloudwatch.Metric({
      statistic: 'Sum',
      ...options,
      namespace: METRIC_NAMESPACE,
      metricName,
      dimensionsMap,
    });
  }

  private createFunction(
    name: FunctionName,
    { text, deferred }: PreparedConfig,
    props: PoolkeeperProps,
  ): lambda.Function {
    const { prefix, functions, vpc, logRetentionDays } = this.hub;
    const plan = functions[name];
    const id = capitalize(name);
    const inVpc = vpc !== undefined && plan.role === 'controller';
    const logGroup = new logs.LogGroup(this, `${id}Logs`, {
      logGroupName: plan.logGroup,
      retention: logRetentionDays,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    const created = new lambda.Function(this, `${id}Function`, {
      functionName: plan.name,
      runtime: new lambda.Runtime(RUNTIME, lambda.RuntimeFamily.NODEJS),
      architecture: lambda.Architecture.ARM_64,
      code: packageCode(name, text),
      handler: 'index.handler',
      timeout: Duration.seconds(plan.timeout),
      memorySize: plan.memorySize,
      role: this.roles[plan.role],
      logGroup,
      ...(inVpc && props.vpc && { vpc: props.vpc, vpcSubnets: props.vpcSubnets, securityGroups: this.securityGroups }),
      recursiveLoop: plan.chains ? lambda.RecursiveLoop.ALLOW : undefined,
      environment: {
        POOLKEEPER_CONFIG: CONFIG_FILE,
        POOLKEEPER_DEPLOYMENT: prefix,
        POOLKEEPER_WORK_QUEUE_URL: this.queues.work.queueUrl,
        POOLKEEPER_DEAD_LETTER_QUEUE_URL: this.queues.deadLetter.queueUrl,
        ...(Object.keys(deferred).length > 0 && { POOLKEEPER_CONFIG_VALUES: Stack.of(this).toJsonString(deferred) }),
      },
    });
    acknowledge(created, 'AwsSolutions-L1', 'The bundles are tested on this runtime, and move on with a release.');
    // The configuration names subnets by id, and CDK has no VPC object for those.
    const resource = created.node.defaultChild;
    if (inVpc && !props.vpc && resource instanceof lambda.CfnFunction) resource.vpcConfig = vpc;
    if (plan.queue) {
      const eventSourceArn = this.queues[plan.queue].queueArn;
      created.addEventSourceMapping('Queue', { eventSourceArn, batchSize: BATCH_SIZE, reportBatchItemFailures: true });
    }
    return created;
  }

  private createTimer({ id, name, arn, schedule, invokes, input }: TimerPlan): void {
    const invoked = this.functions[invokes];
    const more = input === undefined ? {} : { input: events.RuleTargetInput.fromObject(JSON.parse(input)) };
    const targets = [toTarget(invoked.functionArn, this.queues.deadLetter, more)];
    new events.Rule(this, id, { ruleName: name, schedule: events.Schedule.expression(schedule), targets });
    invoked.addPermission(id, { principal: new iam.ServicePrincipal('events.amazonaws.com'), sourceArn: arn });
  }
}
