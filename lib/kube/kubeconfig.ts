// For the CLI alone, which loads it on demand: it brings in every way to authenticate that the library has.
import { existsSync } from 'node:fs';
import { Agent } from 'node:https';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';
import { HttpMethod, RequestContext } from '@kubernetes/client-node/dist/gen/http/http.js';
import { Cached } from '../primitives/cached.ts';
import { listDistinct } from '../primitives/collections.ts';
import { InputError, toMessage } from '../primitives/errors.ts';
import { END_OF_TIME, MINUTE } from '../primitives/time.ts';
import { MIB, readText } from '../text/read.ts';
import { ProxyAgent } from '../web/proxy-agent.ts';
import { findProxy, KUBECTL } from '../web/proxy-variables.ts';
import type { Authorization, Credentials } from './connection.ts';
import { runExecPlugin } from './exec-plugin.ts';
import { reachServer, type Server } from './server.ts';

const MAX_BYTES = 16 * MIB;

export interface KubeContext {
  name: string;
  endpoint: string;
  credentials: Credentials;
}

/**
 * A context of the file or, with no file, of those that kubectl would use. Of several entries with one name, the first counts.
 * https://kubernetes.io/docs/concepts/configuration/organize-cluster-access-kubeconfig/#merging-kubeconfig-files
 */
export async function loadKubeContext(file: string | undefined, wanted: string | undefined): Promise<KubeContext> {
  const files = await Promise.all((file === undefined ? findDefaultFiles() : [file]).map(loadKubeconfig));
  const name = wanted ?? files[0]?.config.currentContext ?? '';
  const contexts = files.flatMap(({ config }) => config.contexts);
  const context = contexts.find((each) => each.name === name);
  const cluster = files.flatMap(({ config }) => config.clusters).find((each) => each.name === context?.cluster);
  if (!context || !cluster) {
    const lack = name ? `no context "${name}" with a cluster` : 'no current context';
    const known = listDistinct(contexts.map((each) => each.name)).join(', ') || 'none';
    throw new InputError(`${file ?? 'The kubeconfig'} has ${lack}. Choose with --context: ${known}.`);
  }

  const source = files.find(({ config }) => config.getUser(context.user));
  const user = source?.config.getUser(context.user) ?? { name: context.user };
  const endpoint = cluster.server.replace(/\/+$/, '');
  // Shared, so that a plugin asks for one login.
  const login = new Cached(
    () =>
      logIn({ ...cluster, server: endpoint }, user, source?.folder ?? '.').catch((error: unknown) => {
        throw new Error(`The context "${name}" gives no credentials: ${toMessage(error).trim()}`);
      }),
    ({ expiresAt }) => Date.now() < expiresAt,
  );
  return { name, endpoint, credentials: { findServer: () => login.get(), authorize: () => login.get() } };
}

function findDefaultFiles(): string[] {
  const paths = (process.env.KUBECONFIG || join(homedir(), '.kube', 'config')).split(delimiter);
  const found = paths.filter((path) => existsSync(path));
  if (found.length === 0) throw new InputError(`There is no kubeconfig at ${paths.join(' or ')}.`);
  return found;
}

async function loadKubeconfig(file: string): Promise<{ config: KubeConfig; folder: string }> {
  const [config, folder, text] = [new KubeConfig(), dirname(file), await readText(file, MAX_BYTES)];
  try {
    config.loadFromString(text.trim() ? text : '{}');
  } catch (error) {
    // The parser goes on to quote the file, which holds secrets.
    const [cause] = toMessage(error).split('\n');
    throw new InputError(`${file} cannot be read as a kubeconfig: ${cause}`);
  }
  config.makePathsAbsolute(folder);
  return { config, folder };
}

async function logIn(cluster: Cluster, user: User, folder: string): Promise<Server & Authorization> {
  // As from kubectl, no credentials go over plain HTTP, which is what `kubectl proxy` serves.
  const isPlain = cluster.server.startsWith('http:');
  const { exec, ...given }: User = isPlain ? { name: user.name } : user;
  const issued = exec ? await runExecPlugin(exec, folder) : undefined;
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { ...cluster, skipTLSVerify: isPlain || cluster.skipTLSVerify },
    {
      ...given,
      ...(issued?.token && { token: issued.token }),
      ...(issued?.clientCertificateData && {
        certData: btoa(issued.clientCertificateData),
        keyData: btoa(issued.clientKeyData ?? ''),
      }),
    },
  );
  const request = new RequestContext(cluster.server, HttpMethod.GET);
  await config.applySecurityAuthentication(request);
  const agent = request.getAgent();
  if (!agent) throw new Error('it has no way to connect');
  // Spelled out, so that NODE_TLS_REJECT_UNAUTHORIZED cannot switch verification off.
  if (agent instanceof Agent) agent.options.rejectUnauthorized = !cluster.skipTLSVerify;
  const isProxied = !cluster.proxyUrl && findProxy(new URL(cluster.server), KUBECTL) !== undefined;
  const tls = agent instanceof Agent ? agent.options : {};
  return {
    ...reachServer(
      cluster.server,
      isProxied ? new ProxyAgent(KUBECTL, tls) : Object.assign(agent, { keepAlive: true }),
    ),
    headers: request.getHeaders(),
    // The library renews a token from a file or an auth provider whenever it is asked.
    expiresAt: issued ? (issued.expirationTimestamp ?? END_OF_TIME) : Date.now() + MINUTE,
  };
}
