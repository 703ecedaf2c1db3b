// What a pass tells and stores of zonal shifts, beside planning its pools around them.

import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { reviewZonalShifts } from '../cluster/zonal-shifts.ts';
import { toDeploymentKey } from '../kube/state.ts';
import { draftZoneNotifications, listZoneEntries } from '../planner/zones.ts';
import { toCanonical } from '../primitives/collections.ts';
import type { Cluster } from './client-cache.ts';
import { announce } from './record/notifications.ts';
import { findWritableState, saveDeploymentState } from './record/state.ts';
import { type Run, writesTo } from './run.ts';

/** ARC forgets a shift when it ends, so the state is all that a recovery can go by. */
export async function reconcileZones(run: Run, cluster: Cluster, snapshot: ClusterSnapshot): Promise<void> {
  const { config, kube } = cluster;
  for (const entry of listZoneEntries(snapshot, config, run.now())) run.report(entry);
  const { active, ended } = reviewZonalShifts(snapshot, config, run.now());
  if (active.length > 0) run.measure({ name: 'ShiftedZones', cluster: config.id, value: active.length });

  const [stored, shifts] = [findWritableState(snapshot), [...active, ...ended]];
  if (!stored || !writesTo(run, cluster) || toCanonical(shifts) === toCanonical(stored.zonalShifts ?? [])) return;
  let before = stored.zonalShifts;
  await saveDeploymentState(kube, toDeploymentKey(config.owner), ({ zonalShifts }) => {
    before = zonalShifts;
    return { zonalShifts: shifts.length > 0 ? shifts : undefined };
  });
  announce(run, { cluster: config.id }, { drafts: draftZoneNotifications(before ?? [], shifts) });
}
