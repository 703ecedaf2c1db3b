import { limitTime } from '../../aws/account.ts';
import type { ClusterDescription } from '../../aws/eks.ts';
import { listZonalShifts } from '../../aws/zonal-shifts.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import { heedsZonalShifts } from '../../config/features.ts';
import type { Cluster } from '../client-cache.ts';

import { OPTIONAL_READ_PATIENCE, toReadFailure } from './optional-reads.ts';

/** ARC is asked only about a cluster that has zonal shift enabled. */
export async function observeZonalShifts(
  { config, aws }: Cluster,
  describe: () => Promise<ClusterDescription>,
): Promise<ClusterSnapshot['zonalShifts']> {
  if (!heedsZonalShifts(config)) return undefined;
  try {
    const { arn, hasZonalShift } = await describe();
    return hasZonalShift ? { shifts: await listZonalShifts(limitTime(aws, OPTIONAL_READ_PATIENCE), arn) } : undefined;
  } catch (error) {
    return { failure: toReadFailure(error) };
  }
}
