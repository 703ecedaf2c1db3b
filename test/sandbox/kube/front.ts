import { createServer } from 'node:https';
import { bodyOf, Front } from '../front.ts';
import { request } from '../http.ts';
import { LOOPBACK, listen } from '../processes.ts';
import type { Admin } from './admin.ts';
import type { Certificate } from './certificate.ts';
import { CLUSTER_LABEL } from './workloads.ts';

const CLUSTER_LISTING = /^(\/api\/v1\/nodes|\/apis\/karpenter[\w.]+\/\w+\/\w+)$/;
const NAMESPACED_LISTING =
  /^(\/api\/v1|\/apis\/\w+\/v\w+)\/(pods|services|horizontalpodautoscalers|persistentvolumeclaims|daemonsets|deployments|poddisruptionbudgets)$/;

export interface KubeCall {
  method: string;
  path: string;
  query: URLSearchParams;
  body: ReturnType<typeof JSON.parse>;
  token: string;
  /** Who makes it, which only the simulation knows. */
  caller?: unknown;
}

export const isKubeWrite = ({ method }: KubeCall) => method !== 'GET';

/** An Event is read by nothing, so dying after one is dying after the write before it. */
export const isLastingWrite = (call: KubeCall) => isKubeWrite(call) && !call.path.endsWith('/events');

/** The cluster's endpoint. Requests go on to the real API server with the caller's own token. */
export class KubeFront extends Front<KubeCall> {
  url = '';
  /** What DescribeCluster gives as the CA. */
  ca: string;
  connections = 0;
  /** For a cluster that has the API server to itself. */
  listsAllNamespaces = false;
  readonly #server;

  constructor(
    cluster: string,
    /** Another one is how a test upgrades the cluster. */ public upstream: Admin,
    { cert, key }: Certificate,
  ) {
    super();
    this.ca = cert;
    this.#server = createServer({ cert, key, keepAliveTimeout: 120_000 }, async (incoming, response) => {
      const { method = '', url = '', headers } = incoming;
      const bytes = await bodyOf(incoming).catch(() => undefined);
      if (!bytes) return;
      const { pathname: path, searchParams: query } = new URL(url, this.url);
      const token = headers.authorization?.replace('Bearer ', '') ?? '';
      const call = { method, path, query, token, body: bytes.length > 0 ? JSON.parse(bytes.toString()) : undefined };
      await this.serve(call, response, () =>
        request(
          withinCluster(new URL(url, this.upstream.url), cluster, this.listsAllNamespaces),
          { method, headers, agent: this.upstream.agent },
          bytes,
        ),
      );
    }).on('secureConnection', () => {
      this.connections += 1;
    });
  }

  async start() {
    this.url = `https://${LOOPBACK}:${await listen(this.#server)}`;
    return this;
  }

  /** Serves another certificate from now on, and cuts the connections that were made under the old one. */
  present({ cert, key }: Certificate) {
    this.#server.setSecureContext({ cert, key });
    this.#server.closeAllConnections();
  }

  writes() {
    return this.calls.filter(isKubeWrite);
  }

  stop() {
    this.#server.close().closeAllConnections();
  }
}

/** Clusters share one API server, so each one's listings are narrowed to its own, and its namespace is its home. */
function withinCluster(url: URL, cluster: string, listsAllNamespaces: boolean) {
  if (CLUSTER_LISTING.test(url.pathname)) {
    const selectors = [...url.searchParams.getAll('labelSelector'), `${CLUSTER_LABEL}=${cluster}`];
    url.searchParams.set('labelSelector', selectors.join(','));
  }
  if (!listsAllNamespaces) url.pathname = url.pathname.replace(NAMESPACED_LISTING, `$1/namespaces/${cluster}/$2`);
  url.pathname = url.pathname.replace('/namespaces/poolkeeper/', `/namespaces/${cluster}/`);
  return url.href;
}
