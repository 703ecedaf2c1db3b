import { Sha256 } from '@aws-crypto/sha256-js';
import { type Cluster, DescribeClusterCommand, paginateListClusters } from '@aws-sdk/client-eks';
import { partition } from '@aws-sdk/core/client';
import { SignatureV4 } from '@smithy/signature-v4';
import { parseArnAccount } from '../primitives/arn.ts';
import { MINUTE } from '../primitives/time.ts';
import { type Account, resolveRegion } from './account.ts';
import { AwsError, call, collectPages } from './call.ts';

/** EKS accepts a token for 15 minutes, whatever it says of its own expiry. */
const TOKEN_LIFETIME = 10 * MINUTE;

export async function readCluster({ eks }: Account, name: string): Promise<Cluster | undefined> {
  return (await call('eks:DescribeCluster', eks.send(new DescribeClusterCommand({ name })))).cluster;
}

export async function describeCluster(account: Account, name: string): Promise<{ endpoint: string; ca: string }> {
  const cluster = await readCluster(account, name);
  const ca = cluster?.certificateAuthority?.data;
  if (!cluster?.endpoint || !ca) throw new Error(`The cluster ${name} has no endpoint yet (it is ${cluster?.status})`);
  return { endpoint: cluster.endpoint, ca: Buffer.from(ca, 'base64').toString() };
}

export interface ClusterDescription {
  arn: string;
  /** The update of the control plane that is under way. */
  update: string | undefined;
  hasZonalShift: boolean;
}

export async function describeClusterState(account: Account, name: string): Promise<ClusterDescription> {
  const { arn = '', status, zonalShiftConfig } = (await readCluster(account, name)) ?? {};
  return {
    arn,
    update: status === 'UPDATING' ? `${name} is UPDATING` : undefined,
    hasZonalShift: zonalShiftConfig?.enabled === true,
  };
}

export function isClusterGone(error: unknown): boolean {
  return (
    error instanceof AwsError && error.action === 'eks:DescribeCluster' && error.code === 'ResourceNotFoundException'
  );
}

export interface ClusterIdentity {
  account: string | undefined;
  tags: Record<string, string>;
}

/** A cluster that does not exist is in no account and has no tags. */
export async function identifyCluster(account: Account, name: string): Promise<ClusterIdentity> {
  try {
    const cluster = await readCluster(account, name);
    return { account: parseArnAccount(cluster?.arn ?? ''), tags: cluster?.tags ?? {} };
  } catch (error) {
    if (isClusterGone(error)) return { account: undefined, tags: {} };
    throw error;
  }
}

export async function listClusters({ eks }: Account): Promise<string[]> {
  return (await collectPages('eks:ListClusters', paginateListClusters({ client: eks }, {}))).flatMap(
    ({ clusters = [] }) => clusters,
  );
}

/** A bearer token is a presigned call to STS, which the cluster makes to learn who we are. Signing needs no network. */
export async function signToken(
  account: Account,
  cluster: string,
  now: number,
): Promise<{ token: string; expiresAt: number }> {
  const region = await resolveRegion(account);
  const credentials = await call('Loading AWS credentials', account.eks.config.credentials());
  // EKS accepts only the public names of STS, so a configured endpoint must not find its way in here.
  const hostname = `sts.${region}.${partition(region).dnsSuffix}`;
  const signer = new SignatureV4({ service: 'sts', region, credentials, sha256: Sha256, applyChecksum: false });
  const { query = {} } = await signer.presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': cluster },
    },
    { expiresIn: 60, signingDate: new Date(now) },
  );
  const search = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  const credentialsEnd = credentials.expiration?.getTime() ?? Number.POSITIVE_INFINITY;
  return {
    token: `k8s-aws-v1.${Buffer.from(`https://${hostname}/?${search.join('&')}`).toString('base64url')}`,
    expiresAt: Math.min(now + TOKEN_LIFETIME, credentialsEnd - MINUTE),
  };
}
