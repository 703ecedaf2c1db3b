import { setTimeout as sleep } from 'node:timers/promises';
import { HttpMethod, type RequestContext } from '@kubernetes/client-node/dist/gen/http/http.js';
import { ServerConfiguration } from '@kubernetes/client-node/dist/gen/servers.js';
import { PatchStrategy } from '@kubernetes/client-node/dist/patch.js';
import { Cached } from '../primitives/cached.ts';
import { toMessage } from '../primitives/errors.ts';
import { SECOND } from '../primitives/time.ts';
import { KubeError } from './errors.ts';
import type { Response, Server } from './server.ts';

const ATTEMPTS = 4;
const DEFAULT_TIMEOUT = 5 * SECOND;
const MAX_RETRY_AFTER = 32 * SECOND;
const BUSY_STATUSES = new Set([429, 502, 503, 504]);

export interface Request {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  body?: object;
  timeout?: number;
  /** For a caller that has something better to do than to try again. */
  once?: boolean;
}

export interface Authorization {
  headers: Record<string, string>;
  expiresAt: number;
}

/** Where an API server is and who we are to it. Both are asked for again when they stop working. */
export interface Credentials {
  findServer(): Promise<Server>;
  authorize(now: number): Promise<Authorization>;
}

class Timeout extends Error {}

/**
 * The way to one API server, kept across warm invocations. Any request may be sent twice, so every write that goes
 * through here carries a precondition or a name.
 */
export class Connection {
  readonly #server: Cached<Server>;
  readonly #authorization: Cached<Authorization>;

  constructor(credentials: Credentials, now: () => number = Date.now) {
    this.#server = new Cached(() => credentials.findServer());
    this.#authorization = new Cached(
      () => credentials.authorize(now()),
      ({ expiresAt }) => now() < expiresAt,
    );
  }

  /** The raw body of a successful answer. The library's models would drop the fields that they do not know. */
  async send(request: Request, signal: AbortSignal, checkWrite?: () => void): Promise<string> {
    const name = `${request.method} ${request.path}`;
    for (let attempt = 1; ; attempt += 1) {
      const [server, authorization] = await Promise.all([this.#server.get(), this.#authorization.get()]);
      if (request.method !== 'GET') checkWrite?.();
      const last = attempt === ATTEMPTS || request.once;
      let response: Response;
      try {
        response = await sendOnce(server, buildRequest(request, server, authorization), signal, request.timeout);
      } catch (error) {
        // The CA may have been rotated or the cluster rebuilt, and idle sockets die unseen while a function is frozen.
        if (!signal.aborted) this.#server.forget(server);
        // A server that hangs gets one more try, or it would use up an invocation that other clusters share.
        const hangs = error instanceof Timeout && attempt > 1;
        if (last || hangs || signal.aborted) {
          throw new Error(`${name} got no answer from ${server.endpoint}: ${toMessage(error)}`);
        }
        await pause(pickBackoff(attempt), signal);
        continue;
      }
      const { status, body, retryAfter } = response;
      if (status < 300) return body;

      const error = new KubeError(name, status, body);
      if (status === 401) this.#authorization.forget(authorization);
      // A server that etcd has kept waiting answers 500 and names a time.
      const isPassing = BUSY_STATUSES.has(status) || (status === 500 && retryAfter >= 0);
      const busy = isPassing && !error.findCause('DisruptionBudget');
      if (last || !(busy || (status === 401 && attempt < 3))) throw error;
      await pause(Math.min(retryAfter >= 0 ? retryAfter : pickBackoff(attempt), MAX_RETRY_AFTER), signal);
      if (signal.aborted) throw error;
    }
  }
}

function buildRequest(
  { method, path, query = {}, body }: Request,
  { endpoint }: Server,
  { headers }: Authorization,
): RequestContext {
  const context = new ServerConfiguration(endpoint, {}).makeRequestContext(path, HttpMethod[method]);
  for (const [key, value] of Object.entries(query)) if (value) context.setQueryParam(key, value);
  for (const [key, value] of Object.entries(headers)) context.setHeaderParam(key, value);
  context.setHeaderParam('Accept', 'application/json');
  context.setHeaderParam('User-Agent', 'poolkeeper');
  if (body) {
    context.setHeaderParam('Content-Type', method === 'PATCH' ? PatchStrategy.MergePatch : 'application/json');
    context.setBody(JSON.stringify(body));
  }
  return context;
}

async function sendOnce(
  server: Server,
  context: RequestContext,
  signal: AbortSignal,
  timeout = DEFAULT_TIMEOUT,
): Promise<Response> {
  signal.throwIfAborted();
  const limit = new AbortController();
  const giveUp = (): void => limit.abort(signal.reason);
  const timer = setTimeout(() => limit.abort(new Timeout(`timed out after ${timeout / SECOND}s`)), timeout);
  signal.addEventListener('abort', giveUp);
  context.setSignal(limit.signal);
  try {
    return await server.send(context);
  } catch (error) {
    // The library blames the user for every abort.
    throw limit.signal.reason ?? error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
  }
}

function pickBackoff(attempt: number): number {
  return Math.random() * 50 * 2 ** attempt;
}

/** Ends early, and quietly, when the invocation runs out of time. */
async function pause(length: number, signal: AbortSignal): Promise<void> {
  await sleep(length, undefined, { signal }).catch(() => undefined);
}
