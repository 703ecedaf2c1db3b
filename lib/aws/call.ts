import type { Agent } from 'node:http';
import type { EKSClientConfig } from '@aws-sdk/client-eks';
import { toChunks } from '../primitives/collections.ts';
import { toMessage } from '../primitives/errors.ts';
import { SECOND } from '../primitives/time.ts';

interface ClientSettings {
  requestHandler: {
    connectionTimeout: number;
    requestTimeout: number;
    throwOnRequestTimeout: boolean;
    httpAgent?: Agent;
    httpsAgent?: Agent;
  };
  credentials?: EKSClientConfig['credentials'];
}

/** What every client is made with. The CLI adds its user's credentials and proxy before it makes any. */
export const CLIENT_SETTINGS: ClientSettings = {
  // The SDK has no timeouts of its own, and without `throwOnRequestTimeout` it only warns.
  requestHandler: { connectionTimeout: 2 * SECOND, requestTimeout: 5 * SECOND, throwOnRequestTimeout: true },
};

/** Refusals of the caller, whatever ids it names. Auto Scaling grants its actions by group, and not by instance. */
const CALLER_CODES = [
  'Throttling',
  'RequestLimitExceeded',
  'AccessDenied',
  'AuthFailure',
  'ExpiredToken',
  'InvalidClientTokenId',
  'RequestExpired',
  'SignatureDoesNotMatch',
];

export class AwsError extends Error {
  override readonly name = 'AwsError';
  readonly code: string;

  constructor(
    readonly action: string,
    cause: unknown,
  ) {
    const code = cause instanceof Error ? cause.name : 'Error';
    super(`${action} failed: ${code === 'Error' ? '' : `${code}: `}${toMessage(cause)}`, { cause });
    this.code = code;
  }
}

/** Names the action in whatever goes wrong with a call. */
export async function call<Output>(action: string, pending: Promise<Output>): Promise<Output> {
  try {
    return await pending;
  } catch (error) {
    throw new AwsError(action, error);
  }
}

export async function collectPages<Page>(action: string, paginator: AsyncIterable<Page>): Promise<Page[]> {
  const pages: Page[] = [];
  try {
    for await (const page of paginator) pages.push(page);
  } catch (error) {
    throw new AwsError(action, error);
  }
  return pages;
}

/** Auto Scaling answers many different refusals with one code, so only the message tells them apart. */
export function isValidationError(error: unknown, message: RegExp): boolean {
  return error instanceof AwsError && error.code === 'ValidationError' && message.test(error.message);
}

export function ignoreNotFound(error: unknown): undefined {
  if (error instanceof AwsError && error.code === 'ResourceNotFoundException') return undefined;
  throw error;
}

export function isAccessDenied(error: unknown): boolean {
  return error instanceof AwsError && /^(AccessDenied|UnauthorizedOperation)/.test(error.code);
}

/** Whether AWS answered that it would not do it. After any other failure the call may have had its effect. */
export function isRefusal(error: unknown): boolean {
  const cause = error instanceof AwsError ? error.cause : undefined;
  return cause instanceof Error && '$fault' in cause && cause.$fault === 'client';
}

/**
 * Makes one call for all the ids, and returns the error of each that it fails for. AWS refuses a whole call for one
 * bad id, so a call whose refusal may be about one is made again in parts.
 */
export async function callForAll(ids: string[], send: (ids: string[]) => Promise<void>): Promise<Map<string, unknown>> {
  try {
    await send(ids);
    return new Map();
  } catch (error) {
    const parts = ids.length > 1 && error instanceof AwsError && isRefusal(error) ? splitRefused(ids, error) : [];
    const retried = await Promise.all(parts.map((part) => callForAll(part, send)));
    const failed = ids.filter((id) => !parts.some((part) => part.includes(id)));
    return new Map([...failed.map((id): [string, unknown] => [id, error]), ...retried.flatMap((each) => [...each])]);
  }
}

/** The calls that are worth making in place of one that was refused. */
function splitRefused(ids: string[], { code, message }: AwsError): string[][] {
  if (CALLER_CODES.includes(code)) return [];
  if (code !== 'UnauthorizedOperation') return toChunks(ids, Math.ceil(ids.length / 2));
  // EC2 grants by instance. Halving would cost a role that may touch none of them two calls for each.
  const words = message.split(/[^\w-]/);
  const unnamed = ids.filter((id) => !words.includes(id));
  return toChunks(unnamed, unnamed.length < ids.length ? ids.length : 1);
}
