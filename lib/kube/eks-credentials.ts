import type { Agent as HttpAgent } from 'node:http';
import { Agent, type AgentOptions } from 'node:https';
import { createSecureContext } from 'node:tls';
import type { Account } from '../aws/account.ts';
import { describeCluster, isClusterGone, signToken } from '../aws/eks.ts';
import { MINUTE } from '../primitives/time.ts';
import type { Credentials } from './connection.ts';
import { reachServer, type Server } from './server.ts';

export type AgentFactory = (options: AgentOptions) => HttpAgent;

/** The endpoint and CA that EKS gives, with the account's own identity. */
export function createEksCredentials(account: Account, cluster: string, createAgent?: AgentFactory): Credentials {
  let known: { endpoint: string; ca: string } | undefined;
  return {
    findServer: async () => {
      try {
        known = await describeCluster(account, cluster);
      } catch (error) {
        // A socket that has died says nothing against the last endpoint and CA, so they serve while EKS does not answer.
        if (!known || isClusterGone(error)) throw error;
      }
      return toServer(known, createAgent);
    },
    authorize: async (now) => {
      const { token, expiresAt } = await signToken(account, cluster, now);
      return { headers: { Authorization: `Bearer ${token}` }, expiresAt };
    },
  };
}

export function toServer(
  { endpoint, ca }: { endpoint: string; ca: string },
  createAgent: AgentFactory = (options) => new Agent(options),
): Server {
  if (!endpoint.startsWith('https://')) throw new Error(`The cluster's endpoint, ${endpoint}, does not use TLS`);
  const secureContext = createSecureContext({ ca });
  // Spelled out, so that NODE_TLS_REJECT_UNAUTHORIZED cannot switch verification off.
  return reachServer(
    endpoint,
    createAgent({ secureContext, rejectUnauthorized: true, keepAlive: true, timeout: MINUTE }),
  );
}
