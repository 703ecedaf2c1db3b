import { Agent } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
// Only the HTTP layer: the typed models are slow to load and drop the fields that they do not know.
import { HttpMethod, IsomorphicFetchHttpLibrary, RequestContext } from '@kubernetes/client-node/dist/gen/http/http.js';
import { Cached } from '../model/cached.ts';
import { messageOf } from '../model/errors.ts';
import { MINUTE, SECOND } from '../model/time.ts';
import { KubeError } from './errors.ts';

const ATTEMPTS = 4;
const DEFAULT_TIMEOUT = 5 * SECOND;
const MAX_RETRY_AFTER = 32 * SECOND;
const BUSY_STATUSES = new Set([429, 502, 503, 504]);

export interface Credentials {
  server(): Promise<{ endpoint: string; ca: string }>;
  token(now: number): Promise<{ token: string; expiresAt: number }>;
}

export interface Request {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  body?: object;
  timeout?: number;
  /** For a caller that has something better to do than to try again. */
  once?: boolean;
}

class Timeout extends Error {}

interface Server {
  endpoint: string;
  agent: Agent;
}

interface Response {
  status: number;
  body: string;
  retryAfter: number | undefined;
}

/**
 * The way to one API server, kept across warm invocations. Any request may be sent twice, so every write that goes
 * through here carries a precondition or a name.
 */
export class Connection {
  readonly #server: Cached<Server>;
  readonly #token: Cached<{ token: string; expiresAt: number }>;

  constructor(credentials: Credentials, now: () => number = Date.now) {
    this.#server = new Cached(async () => toServer(await credentials.server()));
    this.#token = new Cached(
      () => credentials.token(now()),
      ({ expiresAt }) => now() < expiresAt,
    );
  }

  /** The body of a successful answer. */
  async send(request: Request, signal: AbortSignal): Promise<string> {
    const name = `${request.method} ${request.path}`;
    for (let attempt = 1; ; attempt += 1) {
      const [server, token] = await Promise.all([this.#server.get(), this.#token.get()]);
      const last = attempt === ATTEMPTS || request.once;
      let response: Response;
      try {
        response = await exchange(request, server, token.token, signal);
      } catch (error) {
        // The CA may have been rotated or the cluster rebuilt, and idle sockets die unseen while a function is frozen.
        if (!signal.aborted) this.#server.forget(server);
        // A server that hangs gets one more try, or it would use up an invocation that other clusters share.
        const hangs = error instanceof Timeout && attempt > 1;
        if (last || hangs || signal.aborted) {
          throw new Error(`${name} got no answer from ${server.endpoint}: ${messageOf(error)}`);
        }
        await pause(backoff(attempt), signal);
        continue;
      }
      if (response.status < 300) return response.body;

      const error = new KubeError(name, response.status, response.body);
      if (response.status === 401) this.#token.forget(token);
      const busy = BUSY_STATUSES.has(response.status) && !error.causeOf('DisruptionBudget');
      if (last || !(busy || (response.status === 401 && attempt < 3))) throw error;
      await pause(response.retryAfter ?? backoff(attempt), signal);
      if (signal.aborted) throw error;
    }
  }
}

function toServer({ endpoint, ca }: { endpoint: string; ca: string }): Server {
  if (!endpoint.startsWith('https://')) throw new Error(`The cluster's endpoint, ${endpoint}, does not use TLS`);
  // Spelled out, so that NODE_TLS_REJECT_UNAUTHORIZED cannot switch verification off.
  return { endpoint, agent: new Agent({ ca, rejectUnauthorized: true, keepAlive: true, timeout: MINUTE }) };
}

async function exchange(
  request: Request,
  { endpoint, agent }: Server,
  token: string,
  signal: AbortSignal,
): Promise<Response> {
  signal.throwIfAborted();
  const { method, path, query = {}, body, timeout = DEFAULT_TIMEOUT } = request;
  const context = new RequestContext(new URL(path, endpoint).href, HttpMethod[method]);
  for (const [key, value] of Object.entries(query)) if (value) context.setQueryParam(key, value);
  context.setAgent(agent);
  context.setHeaderParam('Authorization', `Bearer ${token}`);
  context.setHeaderParam('Accept', 'application/json');
  context.setHeaderParam('User-Agent', 'poolkeeper');
  if (body) {
    context.setHeaderParam('Content-Type', method === 'PATCH' ? 'application/merge-patch+json' : 'application/json');
    context.setBody(JSON.stringify(body));
  }

  // Not AbortSignal.any: on Node 20 its timeouts can be garbage-collected before they fire.
  const controller = new AbortController();
  const giveUp = (): void => controller.abort(signal.reason);
  const timer = setTimeout(() => controller.abort(new Timeout(`timed out after ${timeout / SECOND}s`)), timeout);
  signal.addEventListener('abort', giveUp);
  context.setSignal(controller.signal);
  try {
    const response = await new IsomorphicFetchHttpLibrary().send(context).toPromise();
    const retryAfter = Number(response.headers['retry-after']) * SECOND;
    return {
      status: response.httpStatusCode,
      body: await response.body.text(),
      retryAfter: retryAfter >= 0 ? Math.min(retryAfter, MAX_RETRY_AFTER) : undefined,
    };
  } catch (error) {
    throw controller.signal.aborted ? controller.signal.reason : error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', giveUp);
  }
}

function backoff(attempt: number): number {
  return Math.random() * 50 * 2 ** attempt;
}

/** Ends early, and quietly, when the invocation runs out of time. */
async function pause(length: number, signal: AbortSignal): Promise<void> {
  await sleep(length, undefined, { signal }).catch(() => undefined);
}
