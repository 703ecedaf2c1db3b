import DataLoader from 'dataloader';
import pMap from 'p-map';
import { callForAll } from '../../aws/call.ts';
import { tagAsDetached } from '../../aws/ec2.ts';
import { detachInstances, MAX_DETACHED_IDS } from '../../aws/groups.ts';
import { type Instance, toDetachedTag } from '../../cluster/instance.ts';
import { groupBy } from '../../primitives/collections.ts';
import { SECOND } from '../../primitives/time.ts';
import { createBarrier } from '../barrier.ts';
import type { Cluster } from '../client-cache.ts';

/** How long a step that is slow to write its record may hold up the replacements of the others. */
const PATIENCE = SECOND;

export interface Detachment {
  instanceId: string;
  group: string;
  node: string | undefined;
}

type Failures = Map<string, unknown>;

/** Has the steps that run side by side share their calls, since all of Auto Scaling has one rate limit. */
export class Detacher {
  readonly #gather: () => Promise<void>;
  readonly #batches = new DataLoader(
    async (detachments: readonly Detachment[]) => {
      const failures = await this.#send([...detachments]);
      return detachments.map(({ instanceId }) => failures.get(instanceId));
    },
    { cache: false, maxBatchSize: MAX_DETACHED_IDS },
  );

  constructor(
    private readonly cluster: Cluster,
    private readonly instances: Instance[] = [],
    /** How many steps are going to ask. */ expected = 1,
  ) {
    this.#gather = createBarrier(expected, MAX_DETACHED_IDS, PATIENCE);
  }

  async detach(detachment: Detachment): Promise<void> {
    await this.#gather();
    await this.#batches.load(detachment);
  }

  /** Once an instance is detached, only the tag leads to it if its Node is deleted. So it is not detached without. */
  async #send(detachments: Detachment[]): Promise<Failures> {
    const { aws, config } = this.cluster;
    const untagged = await callForEach(
      groupBy(detachments, (each) => this.#findNodeTag(each)),
      (ids, node) => tagAsDetached(aws, ids, toDetachedTag(config), node),
    );
    const tagged = detachments.filter(({ instanceId }) => !untagged.has(instanceId));
    const attached = await callForEach(
      groupBy(tagged, ({ group }) => group),
      (ids, group) => detachInstances(aws, group, ids),
    );
    return new Map([...untagged, ...attached]);
  }

  /** One call gives all its instances the same tags, so a Node is named only where its instance's DNS name does not tell. */
  #findNodeTag({ instanceId, node }: Detachment): string | undefined {
    return this.instances.some(({ id, dnsName }) => id === instanceId && dnsName === node) ? undefined : node;
  }
}

async function callForEach<Key>(
  groups: Map<Key, Detachment[]>,
  send: (ids: string[], key: Key) => Promise<void>,
): Promise<Failures> {
  const failures = await pMap(groups, ([key, alike]) =>
    callForAll(
      alike.map(({ instanceId }) => instanceId),
      (ids) => send(ids, key),
    ),
  );
  return new Map(failures.flatMap((each) => [...each]));
}
