import { ARCZonalShiftClient, GetManagedResourceCommand } from '@aws-sdk/client-arc-zonal-shift';
import type { ZonalShift } from '../cluster/formats/zonal-shift.ts';
import type { Aws } from './account.ts';
import { call, ignoreNotFound } from './call.ts';
import { openClients } from './clients.ts';
import { nameZones } from './zones.ts';

const openArc = openClients((settings) => new ARCZonalShiftClient(settings));

/** The shifts that are applied to a cluster. Another may be waiting behind them, and changes nothing yet. */
export async function listZonalShifts(aws: Aws, resourceIdentifier: string): Promise<ZonalShift[]> {
  const command = new GetManagedResourceCommand({ resourceIdentifier });
  // ARC learns of a cluster some minutes after zonal shift is enabled on it.
  const { zonalShifts = [], autoshifts = [] } =
    (await call('arc-zonal-shift:GetManagedResource', openArc(aws).send(command, aws.options)).catch(ignoreNotFound)) ??
    {};
  const applied = [
    ...zonalShifts,
    ...autoshifts.map((each) => ({ ...each, shiftType: 'ZONAL_AUTOSHIFT', expiryTime: undefined })),
  ].filter(({ appliedStatus }) => appliedStatus === 'APPLIED');
  if (applied.length === 0) return [];

  const names = await nameZones(aws);
  return applied.map(({ awayFrom, shiftType = 'ZONAL_SHIFT', startTime, expiryTime }) => {
    const zone = names.get(awayFrom);
    if (zone === undefined) throw new Error(`A zonal shift names the zone ${awayFrom}, which EC2 does not know`);
    const source = (shiftType === 'ZONAL_SHIFT' && 'manual') || (shiftType === 'PRACTICE_RUN' && 'practice-run');
    return { zone, source: source || 'autoshift', since: startTime?.getTime() ?? 0, until: expiryTime?.getTime() };
  });
}
