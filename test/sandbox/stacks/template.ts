import { ACCOUNT, type Moto, REGION } from '../aws/moto.ts';

/** A template's resources with every reference filled in, as CloudFormation would when it deploys them. */
export function resolveTemplate({ Resources }, { account = ACCOUNT, region = REGION, values = {} } = {}) {
  const known = { 'AWS::Partition': 'aws', 'AWS::AccountId': account, 'AWS::Region': region, ...values };
  const nameOf = (id: string) => {
    const { QueueName, FunctionName, RoleName, LogGroupName, Name } = Resources[id]?.Properties ?? {};
    // What CloudFormation would name is told apart by its role in the stack.
    return resolve(
      QueueName ??
        FunctionName ??
        RoleName ??
        LogGroupName ??
        Name ??
        /(Scheduler|Forwarder)Role|RolePolicy\d/.exec(id)?.[0] ??
        id,
    );
  };
  const arnOf = (id: string) => {
    const service = Resources[id].Type.split('::')[1].toLowerCase();
    return `arn:aws:${service}:${region}:${account}:${nameOf(id)}`;
  };
  const intrinsics = {
    Ref: (id: string) => known[id] ?? nameOf(id),
    'Fn::GetAtt': (target) => arnOf([target].flat().join('.').split('.')[0]),
    'Fn::Sub': (text: string) => text.replace(/\$\{(.*?)\}/g, (_, id) => known[id]),
    'Fn::Join': ([separator, parts]) => resolve(parts).join(separator),
    'Fn::Split': ([separator, text]) => resolve(text).split(separator),
    'Fn::Select': ([index, list]) => resolve(list)[index],
  };
  function resolve(value) {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value !== 'object' || value === null) return value;
    const [key] = Object.keys(value);
    if (key in intrinsics) return intrinsics[key](value[key]);
    return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, resolve(each)]));
  }
  const all = Object.values(Resources).map(({ Type, Properties }) => ({ Type, ...resolve(Properties) }));
  return { all, ofType: (type: string) => all.filter(({ Type }) => Type === `AWS::${type}`) };
}

export type Resolved = ReturnType<typeof resolveTemplate>;

/** Leaves out only what is each tool's own business: where the code is, and how a default or a list of one is spelled. */
export function comparable({ all }: Pick<Resolved, 'all'>) {
  const plain = (value) => {
    if (Array.isArray(value))
      return value.length === 1
        ? plain(value[0])
        : value
            .map((each) => JSON.stringify(plain(each)))
            .sort()
            .map((each) => JSON.parse(each));
    if (typeof value !== 'object') return typeof value === 'string' ? value.replace(/^arn:aws:lambda:.*:/, '') : value;
    const own = Object.entries(value).filter(([key]) => !['Code', 'Handler', 'LoggingConfig', 'Enabled'].includes(key));
    return Object.fromEntries(own.sort().map(([key, each]) => [key, plain(each)]));
  };
  return plain(all.filter(({ Type }) => !Type.startsWith('AWS::S3::')));
}

export function statementsOf(role) {
  return role.Policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
}

/** Creates a template's queues and rules in moto. Returns a hub's as a stack that the sandbox's functions can run on. */
export async function createInMoto({ ofType }: Resolved, { sqs, events }: Moto) {
  const made = new Map<string, { url: string; arn: string }>();
  const deadLettersFirst = ofType('SQS::Queue').sort(
    (a, b) => Number('RedrivePolicy' in a) - Number('RedrivePolicy' in b),
  );
  for (const { Type: _, QueueName, ...settings } of deadLettersFirst) {
    const Policy = ofType('SQS::QueuePolicy').find(({ Queues }) => Queues.includes(QueueName)).PolicyDocument;
    const Attributes = Object.fromEntries(
      Object.entries({ ...settings, Policy }).map(([key, value]) => [key, JSON.stringify(value)]),
    );
    const { QueueUrl } = await sqs.createQueue({ QueueName, Attributes });
    made.set(QueueName, { url: QueueUrl, arn: `arn:aws:sqs:${REGION}:${ACCOUNT}:${QueueName}` });
  }
  for (const { Name } of ofType('Events::EventBus')) await events.createEventBus({ Name });
  for (const { EventBusName, StatementId, Statement } of ofType('Events::EventBusPolicy')) {
    await events.putPermission({
      EventBusName,
      Policy: JSON.stringify({ Version: '2012-10-17', Statement: [{ Sid: StatementId, ...Statement }] }),
    });
  }
  for (const { Name, EventBusName, EventPattern, ScheduleExpression, State, Targets } of ofType('Events::Rule')) {
    await events.putRule({ Name, EventBusName, EventPattern: JSON.stringify(EventPattern), ScheduleExpression, State });
    // moto takes a schedule for a rule that matches every event, and has no function to invoke.
    if (EventPattern) await events.putTargets({ Rule: Name, EventBusName, Targets });
  }
  if (ofType('Lambda::Function').length === 0) return undefined;
  const readBy = (name: string) =>
    made.get(
      ofType('Lambda::EventSourceMapping')
        .find(({ FunctionName }) => FunctionName.endsWith(name))
        .EventSourceArn.split(':')[5],
    );
  const deadLetter = made.get(ofType('Lambda::Function')[0].Environment.Variables.POOLKEEPER_DEAD_LETTER_QUEUE_URL);
  return { bus: 'default', queues: { interruption: readBy('interruption'), work: readBy('reconcile'), deadLetter } };
}
