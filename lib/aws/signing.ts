import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Account } from './account.ts';
import { call } from './call.ts';

/** The headers with which a POST is the account's own to an AWS service. */
export async function signHeaders(
  { eks }: Account,
  scope: { service: string; region: string },
  { url, headers, body }: { url: URL; headers: Record<string, string>; body: string },
): Promise<Record<string, string>> {
  const credentials = await call('Loading AWS credentials', eks.config.credentials());
  const signer = new SignatureV4({ ...scope, credentials, sha256: Sha256 });
  const { protocol, hostname, host, pathname: path } = url;
  const signed = await signer.sign({ method: 'POST', protocol, hostname, path, headers: { ...headers, host }, body });
  const { host: _, ...others } = signed.headers;
  return others;
}
