import { type Agent, request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { findErrorCode, toMessage } from '../primitives/errors.ts';
import { SECOND } from '../primitives/time.ts';
import { MIB } from '../text/read.ts';

export interface Post {
  url: URL;
  headers: Record<string, string>;
  body: string;
}

/** By default no connection is kept, since one would die unseen while a function is frozen. */
let agent: Agent | false = false;

/** For the CLI, which may be behind a proxy. */
export function postThrough(chosen: Agent): void {
  agent = chosen;
}

/** One request, with limits on its time and on the answer's size. It follows no redirect, which could take a secret along. */
export async function post(request: Post, timeout: number): Promise<{ status: number; text: string }> {
  const signal = AbortSignal.timeout(timeout);
  try {
    const response = await send(request, signal);
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response) {
      size += chunk.length;
      if (size > MIB) throw new Error('the answer is larger than 1 MiB');
      chunks.push(chunk);
    }
    return { status: response.statusCode ?? 0, text: Buffer.concat(chunks).toString() };
  } catch (error) {
    if (signal.aborted) throw new Error(`timed out after ${timeout / SECOND}s`);
    // The error's own words would name the address, and a webhook's is a secret.
    throw new Error(findErrorCode(error) ?? toMessage(error));
  }
}

function send({ url, headers, body }: Post, signal: AbortSignal): Promise<IncomingMessage> {
  const request = url.protocol === 'https:' ? httpsRequest : httpRequest;
  const options = { method: 'POST', headers: { 'user-agent': 'poolkeeper', ...headers }, agent, signal };
  return new Promise((resolve, reject) => {
    request(url, options, resolve).on('error', reject).end(body);
    // A request that is still waiting for a proxy's tunnel does not hear of the signal.
    signal.addEventListener('abort', reject);
  });
}
