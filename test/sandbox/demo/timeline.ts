import type { Cluster } from '../cluster.ts';
import type { Deployment } from '../lambda/deployment.ts';

export const short = (node: string) => node.split('.')[0];

/** Prints what the functions log and what the cluster does, each thing once, in seconds since the warning. */
export class Timeline {
  readonly #start = Date.now();
  readonly #told = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly deployment: Deployment,
  ) {}

  tell(who: string, what: string, at = Date.now()) {
    if (this.#told.has(what)) return;
    this.#told.add(what);
    console.log(`${((at - this.#start) / 1000).toFixed(1).padStart(6)}s  ${who.padEnd(12)}  ${what}`);
  }

  /** Marks all that is so already as seen. */
  async skipPresent() {
    for (const fact of await this.#facts()) this.#told.add(fact);
  }

  async catchUp() {
    const facts = await this.#facts();
    for (const entry of this.deployment.logs()) {
      const sentence = sentenceFor(entry);
      if (sentence) this.tell(entry.function_name, sentence, Date.parse(entry.timestamp));
    }
    for (const fact of facts) this.tell('Kubernetes', fact);
  }

  async #facts(): Promise<string[]> {
    const nodes = await this.cluster.admin.list('/api/v1/nodes');
    const pods = await this.cluster.workloads.running('web');
    return [
      ...nodes.map(({ metadata }) => `${short(metadata.name)} joined and is Ready`),
      ...pods.map(({ metadata, spec }) => `${metadata.name} is running on ${short(spec.nodeName)}`),
    ];
  }
}

function sentenceFor({ action, status, node = '', target = '', detail }: Record<string, string>) {
  const pod = target.split('/')[1];
  if (status === 'failed') return `${action} failed: ${detail}`;
  if (status === 'blocked') return `${pod} has to wait: ${detail}`;
  return {
    cordon: `cordoned and tainted ${short(node)}, and took it out of load balancers`,
    detach: `asked ${target} for a replacement`,
    evict: `evicted ${pod}`,
    'delete-pod': `deleted ${pod} ${detail}`,
    drained: `${short(node)} is drained`,
  }[action];
}
