// What a pass does about failed status checks and zonal shifts, beside planning its pools around them.

import { type DeploymentState, readDeploymentState } from '../cluster/formats/deployment-state.ts';
import { isReleased } from '../cluster/formats/pause.ts';
import type { ClusterSnapshot } from '../cluster/snapshot.ts';
import { reviewZonalShifts } from '../cluster/zonal-shifts.ts';
import { reviewInstanceStatus } from '../interruption/status-checks.ts';
import { toDeploymentKey } from '../kube/state.ts';
import { draftZoneNotifications, listZoneEntries } from '../planner/zones.ts';
import { toCanonical } from '../primitives/collections.ts';
import { InputError } from '../primitives/errors.ts';
import type { Cluster } from './client-cache.ts';
import { toPlace } from './cluster-registry.ts';
import { isRoutine, type PassTerms } from './execute/plan-executor.ts';
import { handleInterruptionEvents } from './interruptions.ts';
import { announce } from './record/notifications.ts';
import { saveDeploymentState } from './record/state.ts';
import { type Run, toJobCluster, writesTo } from './run.ts';

export async function reconcileInstanceStatus(
  run: Run,
  given: Cluster,
  snapshot: ClusterSnapshot,
  { tellsAll }: PassTerms,
): Promise<void> {
  const { failedChecks = [] } = snapshot.instanceStatus ?? {};
  const cluster = toJobCluster(given, 'interruptions');
  const { config, kube } = cluster;
  const { events, holds, noticed } = reviewInstanceStatus(snapshot, config, run.now());
  for (const entry of holds) if (tellsAll || !isRoutine(entry)) run.report(entry);
  const failing = new Set(failedChecks.map(({ instanceId }) => instanceId)).size;
  if (failing > 0) run.measure({ name: 'FailedStatusChecks', cluster: config.id, value: failing });
  const stored = findStored(snapshot);
  if (!stored) return;

  const failures = await handleInterruptionEvents(run, events, [toPlace(cluster)]);
  // Afterwards, so that a notice is at worst told twice.
  if (failures.size === 0 && writesTo(run, cluster) && noticed.join() !== (stored.noticed ?? []).join())
    await saveDeploymentState(kube, toDeploymentKey(config.owner), {
      noticed: noticed.length > 0 ? noticed : undefined,
    });
}

/** ARC forgets a shift when it ends, so the state is all that a recovery can go by. */
export async function reconcileZones(run: Run, cluster: Cluster, snapshot: ClusterSnapshot): Promise<void> {
  const { config, kube } = cluster;
  for (const entry of listZoneEntries(snapshot, config, run.now())) run.report(entry);
  const { active, ended } = reviewZonalShifts(snapshot, config, run.now());
  if (active.length > 0) run.measure({ name: 'ShiftedZones', cluster: config.id, value: active.length });

  const [stored, shifts] = [findStored(snapshot), [...active, ...ended]];
  if (!stored || !writesTo(run, cluster) || toCanonical(shifts) === toCanonical(stored.zonalShifts ?? [])) return;
  let before = stored.zonalShifts;
  await saveDeploymentState(kube, toDeploymentKey(config.owner), ({ zonalShifts }) => {
    before = zonalShifts;
    return { zonalShifts: shifts.length > 0 ? shifts : undefined };
  });
  announce(run, { cluster: config.id }, { drafts: draftZoneNotifications(before ?? [], shifts) });
}

/** Undefined where it is unknown, or is not to be written. */
function findStored({ stored, pauses }: ClusterSnapshot): DeploymentState | undefined {
  const state = stored && !isReleased(pauses) ? readDeploymentState(stored.state) : undefined;
  return state instanceof InputError ? undefined : state;
}
