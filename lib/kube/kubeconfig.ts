// For the CLI alone, which loads it on demand: it brings in every way to authenticate that the library has.
import { dirname } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { HttpMethod, RequestContext } from '@kubernetes/client-node/dist/gen/http/http.js';
import { InputError, toMessage } from '../primitives/errors.ts';
import { MINUTE } from '../primitives/time.ts';
import { MIB, readText } from '../text/read.ts';
import type { Credentials } from './connection.ts';

const MAX_BYTES = 16 * MIB;

export interface KubeContext {
  name: string;
  endpoint: string;
  credentials: Credentials;
}

/** A context of the file or, with no file, of the kubeconfig that kubectl would use. */
export async function loadKubeContext(file: string | undefined, wanted: string | undefined): Promise<KubeContext> {
  const config = await loadKubeconfig(file);
  const name = wanted ?? config.getCurrentContext();
  config.setCurrentContext(name);
  const endpoint = config.getCurrentCluster()?.server.replace(/\/+$/, '');
  if (!endpoint) {
    const lack = name ? `no context "${name}" with a cluster` : 'no current context';
    const known = config.getContexts().map((each) => each.name);
    throw new InputError(
      `${file ?? 'The kubeconfig'} has ${lack}. Choose with --context: ${known.join(', ') || 'none'}.`,
    );
  }

  const authenticate = async (): Promise<RequestContext> => {
    const context = new RequestContext(endpoint, HttpMethod.GET);
    await config.applySecurityAuthentication(context).catch((error: unknown) => {
      throw new Error(`The context "${name}" gives no credentials: ${toMessage(error).trim()}`);
    });
    return context;
  };
  const credentials: Credentials = {
    findServer: async () => {
      const agent = (await authenticate()).getAgent();
      if (!agent) throw new Error(`The context "${name}" gives no way to connect`);
      return { endpoint, agent: Object.assign(agent, { keepAlive: true }) };
    },
    // The library keeps an exec plugin's token until it expires, so asking again costs little.
    authorize: async (now) => ({ headers: (await authenticate()).getHeaders(), expiresAt: now + MINUTE }),
  };
  return { name, endpoint, credentials };
}

async function loadKubeconfig(file: string | undefined): Promise<KubeConfig> {
  const config = new KubeConfig();
  const text = file && (await readText(file, MAX_BYTES));
  try {
    if (file === undefined) config.loadFromDefault();
    else {
      config.loadFromString(text ?? '');
      config.makePathsAbsolute(dirname(file));
    }
  } catch (error) {
    // The parser goes on to quote the file, which holds secrets.
    const [cause] = toMessage(error).split('\n');
    throw new InputError(`${file ?? 'The kubeconfig'} cannot be read as a kubeconfig: ${cause}`);
  }
  return config;
}
