import { toMessage } from '../primitives/errors.ts';
import { SECOND } from '../primitives/time.ts';

/** The SDK has no timeouts of its own, and without `throwOnRequestTimeout` it only warns. */
export const CLIENT_SETTINGS = {
  requestHandler: { connectionTimeout: 2 * SECOND, requestTimeout: 5 * SECOND, throwOnRequestTimeout: true },
};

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

/** Whether AWS answered that it would not do it. After any other failure the call may have had its effect. */
export function isRefusal(error: unknown): boolean {
  const cause = error instanceof AwsError ? error.cause : undefined;
  return cause instanceof Error && '$fault' in cause && cause.$fault === 'client';
}
