import { ENABLED_TAG, isSelectedBy, toDiscoveryTag } from '../../cluster/group-tags.ts';
import { parseTags } from '../../kube/autoscalers.ts';
import { shorten } from '../../text/printable.ts';
import { listNamedBounds, POOL_SIZE } from './autoscaler-flags.ts';
import type { Pool } from './pools.ts';
import type { Translation } from './translation.ts';

const DISCOVERY = '--node-group-auto-discovery';

/** Has Poolkeeper size the pools that Cluster Autoscaler sizes and no others, and returns those. */
export function carryPools(translation: Translation, cluster: string, pools: Pool[]): Pool[] {
  const discoveries = translation.takeAll('node-group-auto-discovery').map(parseTags);
  const named = listNamedBounds(translation.takeAll('nodes'));
  const selection = { groups: named.map(({ name }) => name), discovers: discoveries };

  const usual = [ENABLED_TAG, toDiscoveryTag(cluster)];
  const isUsual = discoveries.map((wanted) => wanted.every(({ key }) => usual.includes(key)));
  if (isUsual.includes(true)) translation.carry(DISCOVERY, 'scaling.discover', true);
  if (isUsual.includes(false))
    translation.leave(
      DISCOVERY,
      `scaling.discover goes only by the tags ${usual.join(' and ')}. The listed pools that its own tags select are sized`,
    );

  const sized = pools.filter(({ groups }) => groups.some((group) => isSelectedBy(selection, group)));
  if (sized.length === 0)
    translation.leave(
      'its groups',
      'its flags select none that init found. Take "scaling: false" off the pools that are to be sized',
    );
  for (const { name } of pools.filter((pool) => !sized.includes(pool)))
    translation.carry('a group that it does not size', 'scaling', false, name);
  for (const bounds of named) carryBounds(translation, bounds, pools);
  return sized;
}

function carryBounds(translation: Translation, given: ReturnType<typeof listNamedBounds>[number], pools: Pool[]): void {
  const setting = `--nodes for "${shorten(given.name, 100)}"`;
  const pool = pools.find(({ groups }) => groups.some(({ name }) => name === given.name));
  const [min, max] = [given.min, given.max].map((text) => POOL_SIZE.convert(text)?.value);
  if (!pool) translation.leave(setting, 'init found no such group');
  else if (typeof min !== 'number' || typeof max !== 'number' || min > max)
    translation.leave(setting, 'its bounds are not a minimum and a maximum');
  else if (pool.groups.length > 1)
    translation.leave(
      setting,
      `the pool ${pool.name} has several groups now, and its min and max would hold for their sum`,
    );
  else for (const [key, value] of Object.entries({ min, max })) translation.carry('--nodes', key, value, pool.name);
}
