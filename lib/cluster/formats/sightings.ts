import * as z from 'zod';
import { compareBy } from '../../primitives/collections.ts';
import { instant } from '../../primitives/time.ts';

/** Since when some machines have been seen without a Node. One pass notes each and a later one removes it. */
export const sightingsSchema = z.array(z.object({ id: z.string(), since: instant }));
export type Sightings = z.output<typeof sightingsSchema>;

export function findFirstSighting(sightings: Sightings | undefined, wanted: string): number | undefined {
  return sightings?.find(({ id }) => id === wanted)?.since;
}

/** Only the `most` oldest, so that the stored state does not grow with the pool. The others have their turn later. */
export function updateSightings(
  ids: string[],
  earlier: Sightings | undefined,
  most: number,
  now: number,
): Sightings | undefined {
  const all = ids.map((id) => ({ id, since: findFirstSighting(earlier, id) ?? now }));
  return all.length > 0 ? all.sort(compareBy(({ since }) => since)).slice(0, most) : undefined;
}
