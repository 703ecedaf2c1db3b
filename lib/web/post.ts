import { toMessage } from '../primitives/errors.ts';
import { SECOND } from '../primitives/time.ts';
import { MIB } from '../text/read.ts';

export interface Post {
  url: URL;
  headers: Record<string, string>;
  body: string;
}

/** One request, with limits on its time and on the answer's size. It follows no redirect, which could take a secret along. */
export async function post({ url, headers, body }: Post, timeout: number): Promise<{ status: number; text: string }> {
  const signal = AbortSignal.timeout(timeout);
  try {
    const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      size += chunk.length;
      if (size > MIB) throw new Error('the answer is larger than 1 MiB');
      chunks.push(chunk);
    }
    return { status: response.status, text: Buffer.concat(chunks).toString() };
  } catch (error) {
    if (signal.aborted) throw new Error(`timed out after ${timeout / SECOND}s`);
    // The cause's own words would name the address, and a webhook's is a secret.
    const cause = error instanceof Error ? error.cause : undefined;
    throw new Error(cause instanceof Error && 'code' in cause ? String(cause.code) : toMessage(error));
  }
}
