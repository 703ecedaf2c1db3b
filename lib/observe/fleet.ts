import { type Account, type Aws, openAccount } from '../aws/account.ts';
import { describeCluster, signToken } from '../aws/eks.ts';
import type { ClusterConfig } from '../config/schema.ts';
import { Kube } from '../kube/client.ts';
import { Connection } from '../kube/connection.ts';

/** A cluster and its AWS account, for as long as one invocation may use them. */
export interface Cluster {
  config: ClusterConfig;
  aws: Aws;
  kube: Kube;
}

/** Clusters with the same key are reached with the same AWS clients. */
export function accountKey({ region, roleArn }: ClusterConfig): string {
  return `${region} ${roleArn}`;
}

/** Keeps clients, credentials and connections from one warm invocation to the next. Opening a cluster calls nothing. */
export class Fleet {
  readonly #accounts = new Map<string, Account>();
  readonly #connections = new Map<string, Connection>();

  open(config: ClusterConfig, signal: AbortSignal): Cluster {
    const account = this.#accounts.get(accountKey(config)) ?? openAccount(config);
    this.#accounts.set(accountKey(config), account);
    const connection =
      this.#connections.get(config.id) ??
      new Connection({
        server: () => describeCluster(account, config.name),
        token: (now) => signToken(account, config.name, now),
      });
    this.#connections.set(config.id, connection);
    return { config, aws: { ...account, options: { abortSignal: signal } }, kube: new Kube(connection, signal) };
  }
}
