import { loadPrices } from '../../aws/prices-cache.ts';
import {
  buildPriceCache,
  encodePriceCache,
  NO_PRICES,
  readPriceCache,
  readPriceCacheOrNone,
} from '../../cluster/formats/price-cache.ts';
import { listWantedProducts } from '../../cluster/products.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { type StateData, toPricesKey, updateState } from '../../kube/state.ts';
import { measureState, STATE_LIMIT } from '../../kube/state-size.ts';
import { NewerFormatError } from '../../primitives/errors.ts';
import { SECOND } from '../../primitives/time.ts';
import type { Cluster } from '../client-cache.ts';
import type { ClusterObserver } from '../observe/observer.ts';
import type { Run } from '../run.ts';
import { writesTo } from '../run.ts';

const TIMEOUT = 5 * SECOND;
/** Of each capacity type. With six zones, that is some 150 KiB in all. */
const MAX_STORED = 500;

/** Renews the prices that are due, and stores them for the next cold start. It comes last, so that no action waits for AWS. */
export async function recordPrices(
  run: Run,
  cluster: Cluster,
  observer: ClusterObserver,
  snapshot: ClusterSnapshot,
): Promise<void> {
  const { aws, kube, config } = cluster;
  const { scalingData } = snapshot;
  const now = run.now();
  const isLate = run.deadline !== undefined && run.deadline < now + 2 * TIMEOUT;
  if (!run.isDeployed || !scalingData?.prices || isLate) return;

  const [key, known] = [toPricesKey(config.owner), await observer.readStoredState()];
  const wanted = listWantedProducts(snapshot, scalingData.pools);
  const stored = readPriceCacheOrNone(known[key]);
  const cache = await loadPrices(aws, { wanted, stored, asksFor: 'due', timeout: TIMEOUT, now });
  if (!writesTo(run, cluster)) return;

  const text = encodePriceCache(
    buildPriceCache((each) => ({ ...cache[each], quotes: cache[each].quotes.slice(0, MAX_STORED) })),
  );
  const isToStore = (data: StateData): boolean =>
    text !== (data[key] ?? encodePriceCache(NO_PRICES)) &&
    !(readPriceCache(data[key]) instanceof NewerFormatError) &&
    measureState({ ...data, [key]: text }) <= STATE_LIMIT;
  if (!isToStore(known)) return;
  // They are only a cache, and the next pass tries again.
  await updateState(kube, (data) => (isToStore(data) ? { [key]: text } : {})).catch(() => undefined);
}
