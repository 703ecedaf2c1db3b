import { type Account, type Aws, openAccount } from '../aws/account.ts';
import { type ClusterIdentity, identifyCluster } from '../aws/eks.ts';
import type { ClusterConfig, ClusterSettings } from '../config/schema.ts';
import { Kube } from '../kube/client.ts';
import { Connection, type Credentials } from '../kube/connection.ts';
import { type AgentFactory, createEksCredentials } from '../kube/eks-credentials.ts';
import { Cached } from '../primitives/cached.ts';
import { remember } from '../primitives/collections.ts';
import { MINUTE } from '../primitives/time.ts';

const TAGS_LIFETIME = 5 * MINUTE;

/** A cluster and its AWS account, for as long as one invocation may use them. */
export interface Cluster {
  config: ClusterConfig;
  aws: Aws;
  kube: Kube;
  /** The account and region of the deployment itself. */
  openHome(): Aws;
}

type Dated = ClusterIdentity & { expiresAt: number };
type Location = Pick<ClusterSettings, 'region' | 'roleArn'>;

/** Clusters with the same key are reached with the same AWS clients. */
export function toAccountKey({ region, roleArn }: Location): string {
  return `${region} ${roleArn}`;
}

/** Keeps clients, credentials and connections from one warm invocation to the next. Opening a cluster calls nothing. */
export class ClientCache {
  readonly #accounts = new Map<string, Account>();
  readonly #connections = new Map<string, Connection>();
  readonly #identities = new Map<string, Cached<Dated>>();

  constructor(/** Clusters are reached directly without one. */ private readonly createAgent?: AgentFactory) {}

  openAws(location: Location, signal: AbortSignal): Aws {
    return { ...this.#openAccount(location), options: { abortSignal: signal } };
  }

  open(config: ClusterConfig, signal: AbortSignal): Cluster {
    const connect = (): Connection =>
      new Connection(createEksCredentials(this.#openAccount(config), config.name, this.createAgent));
    const connection = remember(this.#connections, toConnectionKey(config), connect);
    return {
      config,
      aws: this.openAws(config, signal),
      kube: new Kube(connection, signal),
      openHome: () => this.openAws({}, signal),
    };
  }

  /** Has the cluster reached with these in place of the credentials that EKS gives. */
  connect(config: ClusterConfig, credentials: Credentials): void {
    this.#connections.set(toConnectionKey(config), new Connection(credentials));
  }

  identify(location: Location, cluster: string): Promise<ClusterIdentity> {
    const load = async (): Promise<Dated> => ({
      ...(await identifyCluster(this.#openAccount(location), cluster)),
      expiresAt: Date.now() + TAGS_LIFETIME,
    });
    const isFresh = ({ expiresAt }: Dated): boolean => Date.now() < expiresAt;
    return remember(this.#identities, `${toAccountKey(location)} ${cluster}`, () => new Cached(load, isFresh)).get();
  }

  #openAccount(location: Location): Account {
    return remember(this.#accounts, toAccountKey(location), () => openAccount(location));
  }
}

function toConnectionKey(config: ClusterConfig): string {
  return `${toAccountKey(config)} ${config.name}`;
}
