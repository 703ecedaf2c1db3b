import { describe } from 'vitest';
import { openAccount } from '../../lib/aws/account.ts';
import { describeCluster, signToken } from '../../lib/aws/eks.ts';
import { Connection } from '../../lib/kube/connection.ts';
import { rebalanceRecommendation } from '../sandbox/aws/events.ts';
import { awsError } from '../sandbox/aws/lifecycle.ts';
import { ACCOUNT, DUMMY_KEYS } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { makeCertificate } from '../sandbox/kube/certificate.ts';
import { until } from '../sandbox/until.ts';
import { credentialsFor, isAction, STOPPED, test } from './fixture.ts';

/** A warm interruption function, and a way to have it handle one more event. It returns whether that succeeded. */
async function warmFunction(cluster: Cluster, env = {}) {
  const [machine] = await cluster.machines.group(1);
  const deployment = await cluster.deploy({ ...STOPPED, env });
  const { interruption } = deployment.pollers;
  const handleEvent = async () => {
    await deployment.publish(rebalanceRecommendation(machine.id));
    await until('the event is delivered', () => interruption.pollOnce());
    return interruption.deliveries.at(-1).acknowledged;
  };
  return { deployment, handleEvent };
}

const tokensOf = (cluster: Cluster) => new Set(cluster.kube.calls.map(({ token }) => token));
const newCertificate = ({ sandbox }: Cluster) => makeCertificate(sandbox.programs.openssl, sandbox.processes.folder);
const nextSecond = (now = Date.now()) => until('a new token would differ', () => Date.now() > now + 1000);

describe.concurrent("a cluster's credentials", () => {
  test('are loaded once, and the first connections serve warm invocations', async ({ cluster, expect }) => {
    const { handleEvent } = await warmFunction(cluster);

    expect([await handleEvent(), await nextSecond(), await handleEvent()]).toEqual([true, true, true]);

    expect(cluster.aws.callsTo('DescribeCluster')).toHaveLength(1);
    expect(tokensOf(cluster).size).toBe(1);
    expect(cluster.kube.calls.length).toBeGreaterThan(3);
    // The Node and the pauses are read side by side.
    expect(cluster.kube.connections).toBeLessThanOrEqual(2);
  });

  test('are renewed on a 401, and never logged', async ({ cluster, expect }) => {
    const { deployment, handleEvent } = await warmFunction(cluster);
    await handleEvent();
    await nextSecond();
    const [revoked] = tokensOf(cluster);
    const unauthorized = { status: 401, body: '{"message":"Unauthorized"}' };
    cluster.kube.inject(({ token }) => token === revoked, unauthorized);

    expect(await handleEvent()).toBe(true);
    expect(tokensOf(cluster).size).toBe(2);

    cluster.kube.inject(() => true, unauthorized);
    expect(await handleEvent()).toBe(false);
    expect(deployment.logs({ status: 'failed' })[0].detail).toContain('access entry');
    expect(deployment.output.join()).not.toMatch(/k8s-aws-v1|aHR0cHM6Ly9zdHM|X-Amz/);
  });

  test('are renewed before the token expires', async ({ cluster, expect }) => {
    const account = openAccount({});
    let now = Date.now() - 14 * 60_000;
    const connection = new Connection(credentialsFor(cluster), () => now);
    const list = () => connection.send({ method: 'GET', path: '/api/v1/nodes' }, new AbortController().signal);

    await list();
    now = Date.now();
    await list();

    expect(cluster.kube.calls.map(({ status }) => status)).toEqual([200, 200]);
    expect(tokensOf(cluster).size).toBe(2);
    await expect(describeCluster(account, 'deleted')).rejects.toThrow(
      'eks:DescribeCluster failed: ResourceNotFoundException',
    );
  });

  test('follow a change of CA', async ({ cluster, expect }) => {
    const { handleEvent } = await warmFunction(cluster);
    await handleEvent();

    const rotated = newCertificate(cluster);
    cluster.kube.ca = newCertificate(cluster).cert + rotated.cert;
    cluster.kube.present(rotated);

    expect(await handleEvent()).toBe(true);
    expect(cluster.aws.callsTo('DescribeCluster')).toHaveLength(2);
  });

  test('serve on when a connection dies while EKS fails, unless the cluster is gone', async ({ cluster, expect }) => {
    const { deployment, handleEvent } = await warmFunction(cluster);
    const answer = (status: number, type: string) => ({ status, body: '{}', headers: { 'x-amzn-errortype': type } });
    await handleEvent();

    cluster.kube.inject(() => true, 'drop', 1);
    const mend = cluster.aws.inject(isAction('DescribeCluster'), answer(429, 'ThrottlingException'));
    expect([await handleEvent(), deployment.logs({ status: 'failed' })]).toEqual([true, []]);

    mend();
    cluster.kube.inject(() => true, 'drop');
    cluster.aws.inject(isAction('DescribeCluster'), answer(404, 'ResourceNotFoundException'));
    await handleEvent();
    expect(deployment.logs({ reason: 'cluster-deleted' })).toHaveLength(1);
  });

  test('are never sent to a server that the CA does not vouch for', async ({ cluster, expect }) => {
    cluster.kube.present(newCertificate(cluster));
    const { deployment, handleEvent } = await warmFunction(cluster, { NODE_TLS_REJECT_UNAUTHORIZED: '0' });

    expect(await handleEvent()).toBe(false);

    expect(cluster.kube.calls).toEqual([]);
    expect(deployment.logs({ status: 'failed' })[0].detail).toContain('certificate');
  });

  test('that failed to load are not remembered as failed', async ({ cluster, expect }) => {
    const { handleEvent } = await warmFunction(cluster);
    cluster.aws.inject(isAction('DescribeCluster'), { status: 403, body: '{"message":"not yet"}' }, 1);

    expect([await handleEvent(), await handleEvent()]).toEqual([false, true]);
  });

  test("come from the cluster's role, which is assumed once", async ({ cluster, expect }) => {
    const roleArn = `arn:aws:iam::${ACCOUNT}:role/member`;
    const { handleEvent } = await warmFunction(cluster.configure({ roleArn }));
    cluster.aws.inject(
      ({ action, accessKeyId }) => action.startsWith('Describe') && accessKeyId === DUMMY_KEYS.accessKeyId,
      awsError('AccessDenied', 'no', 403),
    );

    expect([await handleEvent(), await handleEvent()]).toEqual([true, true]);

    expect(cluster.aws.callsTo('AssumeRole')).toMatchObject([{ input: { RoleArn: roleArn } }]);
    const [token] = tokensOf(cluster);
    const signer = cluster.aws.callsTo('DescribeCluster')[0].accessKeyId;
    expect(cluster.sandbox.controlPlane.webhook.verify(token)).toEqual({ accessKeyId: signer, cluster: cluster.name });
  });

  test('do not wait for ever on an AWS that hangs', async ({ cluster, expect }) => {
    const { handleEvent } = await warmFunction(cluster);
    cluster.aws.inject(isAction('DescribeCluster'), 'hang', 1);

    expect(await handleEvent()).toBe(true);
  });

  test('are refused by the sandbox when they are for another cluster', async ({ cluster, expect }) => {
    const { token } = await signToken(openAccount({}), 'unknown', Date.now());

    expect(cluster.sandbox.controlPlane.webhook.verify(token)).toBeUndefined();
  });
});
