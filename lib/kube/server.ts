import type { Agent } from 'node:http';
// The package's index would load every generated API and model, which takes longer than a spot warning can spare.
import { IsomorphicFetchHttpLibrary, type RequestContext } from '@kubernetes/client-node/dist/gen/http/http.js';
import { SECOND } from '../primitives/time.ts';

const http = new IsomorphicFetchHttpLibrary();

export interface Response {
  status: number;
  body: string;
  /** NaN unless the server named a time. */
  retryAfter: number;
}

/** An API server, and the way to it. */
export interface Server {
  endpoint: string;
  /** Makes one attempt, and gives the whole answer whatever its status. */
  send(request: RequestContext): Promise<Response>;
}

export function reachServer(endpoint: string, agent: Agent): Server {
  return {
    endpoint,
    send: async (request) => {
      request.setAgent(agent);
      const { httpStatusCode: status, headers, body } = await http.send(request).toPromise();
      return { status, body: await body.text(), retryAfter: Number(headers['retry-after']) * SECOND };
    },
  };
}
