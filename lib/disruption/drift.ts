import { ANY_TYPE } from '../cluster/launch.ts';
import type { ScalablePool } from '../cluster/node-pool.ts';
import type { StateNode } from '../cluster/state-node.ts';
import { listDistinct } from '../primitives/collections.ts';

/** How the node differs from the one that its pool would launch now. What is not known makes no difference. */
export function findDrift({ member, instance }: StateNode, { scaling }: ScalablePool): string | undefined {
  const compare = (what: string, own: string | undefined, wanted: string[] | undefined): string | undefined =>
    own === undefined || !wanted || wanted.includes(own)
      ? undefined
      : `its ${what} is ${own}, not ${wanted.join(' or ')}`;
  const types = listDistinct(
    [...scaling.launch.types, ...(scaling.launch.flexibleTypes ?? [])].map(({ name }) => name),
  );
  return (
    compare('template', member?.source ?? instance?.source, scaling.launch.sources) ??
    compare('image', instance?.image, scaling.launch.images) ??
    compare('type', member?.type, types.includes(ANY_TYPE) ? undefined : types)
  );
}
