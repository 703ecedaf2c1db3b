import { fileURLToPath } from 'node:url';
import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { CloudWatch } from '@aws-sdk/client-cloudwatch';
import { EC2 } from '@aws-sdk/client-ec2';
import { EKS } from '@aws-sdk/client-eks';
import { EventBridge } from '@aws-sdk/client-eventbridge';
import { IAM } from '@aws-sdk/client-iam';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SNS } from '@aws-sdk/client-sns';
import { SQS } from '@aws-sdk/client-sqs';
import { SSM } from '@aws-sdk/client-ssm';
import { STS } from '@aws-sdk/client-sts';
import { freePort, LOOPBACK, type Processes } from '../processes.ts';
import type { Programs } from '../programs.ts';
import { createTurns } from '../turns.ts';
import { Descriptions } from './descriptions.ts';
import { TaggedResources } from './iam/tagged.ts';

const SPEED_UPS = fileURLToPath(new URL('python', import.meta.url));

export const REGION = 'us-east-1';
export const ACCOUNT = '123456789012';
export const NODE_TEMPLATE = { ImageId: 'ami-0123456789abcdef0', InstanceType: 'm5.large' };
export const DUMMY_KEYS = { accessKeyId: 'AKIASANDBOXDUMMY0000', secretAccessKey: 'not-a-secret' };
/** The keys of each role in the hub's account. All but the first two are people, as docs/permissions.md describes them. */
export const KEYS = {
  controller: DUMMY_KEYS,
  scheduler: { ...DUMMY_KEYS, accessKeyId: 'AKIASANDBOXSCHEDULER' },
  operator: { ...DUMMY_KEYS, accessKeyId: 'AKIASANDBOXOPERATOR0' },
  owner: { ...DUMMY_KEYS, accessKeyId: 'AKIASANDBOXOWNER0000' },
  viewer: { ...DUMMY_KEYS, accessKeyId: 'AKIASANDBOXVIEWER000' },
  estimator: { ...DUMMY_KEYS, accessKeyId: 'AKIASANDBOXESTIMATOR' },
  newcomer: { ...DUMMY_KEYS, accessKeyId: 'AKIASANDBOXNEWCOMER0' },
  decommissioner: { ...DUMMY_KEYS, accessKeyId: 'AKIASANDBOXDECOMMISS' },
};

/** All that a process with an AWS SDK is given. It inherits no AWS setting, so it cannot reach a real account. */
export function awsEnvironment(endpoint: string, keys = DUMMY_KEYS) {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: REGION,
    AWS_ACCESS_KEY_ID: keys.accessKeyId,
    AWS_SECRET_ACCESS_KEY: keys.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  };
}

/** Gives this process the sandbox's AWS settings in place of its own. */
export function enterAws(endpoint: string) {
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
  Object.assign(process.env, awsEnvironment(endpoint));
}

export type Moto = Awaited<ReturnType<typeof startMoto>>;

export async function startMoto(programs: Programs, processes: Processes) {
  const port = await freePort();
  const url = `http://${LOOPBACK}:${port}`;
  enterAws(url);
  await processes.start(programs.moto_server, ['--host', LOOPBACK, '--port', String(port)], {
    env: { ...awsEnvironment(url), MOTO_EC2_LOAD_DEFAULT_AMIS: 'false', PYTHONPATH: SPEED_UPS },
    isReady: async () => (await fetch(`${url}/moto-api/`)).ok,
  });
  // moto serves each request on a thread and locks nothing, so calls about machines take turns.
  const inTurn = createTurns();

  const [tagged, descriptions] = [new TaggedResources(url, inTurn), new Descriptions()];
  const notice = (action: string) => {
    tagged.notice(action);
    descriptions.notice(action);
  };
  return { url, inTurn, tagged, descriptions, notice, ...(await clientsFor({ url, notice }, REGION, DUMMY_KEYS)) };
}

/** The same moto as another account sees it. */
export async function inAccount(moto: Moto, { account, region }: { account: string; region: string }): Promise<Moto> {
  const sts = new STS({ endpoint: moto.url, region: REGION, credentials: DUMMY_KEYS });
  const { Credentials } = await sts.assumeRole({
    RoleArn: `arn:aws:iam::${account}:role/sandbox`,
    RoleSessionName: 'sandbox',
  });
  const credentials = {
    accessKeyId: Credentials.AccessKeyId,
    secretAccessKey: Credentials.SecretAccessKey,
    sessionToken: Credentials.SessionToken,
  };
  return { ...moto, ...(await moto.inTurn(() => clientsFor(moto, region, credentials))) };
}

async function clientsFor(
  { url, notice }: { url: string; notice: (action: string) => void },
  region: string,
  credentials: typeof DUMMY_KEYS,
) {
  const settings = { endpoint: url, region, credentials };
  const clients = {
    ec2: new EC2(settings),
    autoScaling: new AutoScaling(settings),
    eks: new EKS(settings),
    events: new EventBridge(settings),
    iam: new IAM(settings),
    sqs: new SQS(settings),
    sns: new SNS(settings),
    cloudWatch: new CloudWatch(settings),
    secrets: new SecretsManager(settings),
    ssm: new SSM(settings),
  };
  const noticeChanges =
    (next, { commandName }) =>
    (args) =>
      next(args).finally(() => notice(commandName));
  for (const client of [clients.ec2, clients.autoScaling]) client.middlewareStack.add(noticeChanges);

  // Each service is loaded on its first call, which is slow enough to trip the product's timeouts.
  await clients.ec2.createLaunchTemplate({
    LaunchTemplateName: 'node',
    LaunchTemplateData: NODE_TEMPLATE,
  });
  await clients.autoScaling.describeAutoScalingGroups();
  await clients.eks.listClusters();
  await clients.events.listRules();
  await clients.sqs.listQueues();
  return { ...clients, region };
}
