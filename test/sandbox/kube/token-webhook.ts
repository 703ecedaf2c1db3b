import { createHash, createHmac } from 'node:crypto';
import { createServer } from 'node:https';
import { bodyOf } from '../front.ts';
import type { Certificate } from './certificate.ts';

const PREFIX = 'k8s-aws-v1.';
const LIFETIME = 15 * 60_000;
const ALLOWED_KEYS =
  /^(Action|Version|X-Amz-(Algorithm|Credential|Date|Expires|Security-Token|Signature|SignedHeaders))$/;

/** Stands in for EKS's authenticator, and checks the signature itself where that would ask STS. */
export class TokenWebhook {
  /** Secret keys by access key id. */
  readonly secrets = new Map<string, string>();
  /** The cluster names that this API server answers to, and the Kubernetes group that each one's callers join. */
  readonly clusters = new Map<string, string>();
  readonly server;

  constructor({ cert, key }: Certificate) {
    this.server = createServer({ cert, key }, async (incoming, response) => {
      const { apiVersion, kind, spec } = JSON.parse((await bodyOf(incoming)).toString());
      const caller = this.verify(spec.token);
      const user = caller && { username: `aws:${caller.accessKeyId}`, groups: [this.clusters.get(caller.cluster)] };
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ apiVersion, kind, status: { authenticated: Boolean(user), user } }));
    });
  }

  verify(token: string) {
    const text = Buffer.from(token.slice(PREFIX.length), 'base64url').toString();
    if (!token.startsWith(PREFIX) || token.includes('=') || token.length > 4096 || !URL.canParse(text))
      return undefined;
    const url = new URL(text);
    const query = Object.fromEntries(url.searchParams);
    const signedAt = Date.parse(query['X-Amz-Date']?.replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:') ?? '');
    const wellFormed =
      /^https:\/\/sts\.[a-z0-9-]+\.amazonaws\.com\/\?/.test(text) &&
      Object.keys(query).every((key) => ALLOWED_KEYS.test(key)) &&
      query.Action === 'GetCallerIdentity' &&
      query['X-Amz-SignedHeaders'] === 'host;x-k8s-aws-id' &&
      Number(query['X-Amz-Expires']) <= 900 &&
      Date.now() - signedAt < LIFETIME;
    const [accessKeyId = '', ...scope] = query['X-Amz-Credential']?.split('/') ?? [];
    const secret = this.secrets.get(accessKeyId);
    if (!wellFormed || !secret) return undefined;
    const cluster = [...this.clusters.keys()].find(
      (name) => signature(url, name, secret, scope) === query['X-Amz-Signature'],
    );
    return cluster === undefined ? undefined : { accessKeyId, cluster };
  }
}

function signature(url: URL, cluster: string, secret: string, scope: string[]) {
  const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
  const hmac = (key: string | Buffer, text: string) => createHmac('sha256', key).update(text).digest();
  const query = [...url.searchParams]
    .filter(([key]) => key !== 'X-Amz-Signature')
    .map(([key, value]) => `${key}=${encodeURIComponent(value)}`)
    .sort();
  const headers = `host:${url.host}\nx-k8s-aws-id:${cluster}\n`;
  const canonical = ['GET', '/', query.join('&'), headers, 'host;x-k8s-aws-id', sha256('')].join('\n');
  const toSign = ['AWS4-HMAC-SHA256', url.searchParams.get('X-Amz-Date'), scope.join('/'), sha256(canonical)].join(
    '\n',
  );
  return hmac(scope.reduce<string | Buffer>(hmac, `AWS4${secret}`), toSign).toString('hex');
}
