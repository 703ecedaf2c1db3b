import { readPoolState } from '../cluster/formats/pool-state.ts';
import { SAVED_KEY } from '../cluster/pool-resource.ts';
import type { Stored } from '../cluster/snapshot.ts';
import { formatTarget, toWorkloadKey } from '../cluster/workload.ts';
import { retires, sleeps } from '../config/features.ts';
import { hasWorkloads } from '../config/settings.ts';
import { block, hold } from '../planner/blocker.ts';
import { InputError } from '../primitives/errors.ts';
import { findRules } from '../providers/kinds.ts';
import { toForgetCommand, toLowerCommand } from './commands.ts';
import type { CleanupAction, Review } from './review.ts';
import { toLeftBehind } from './review.ts';

export function reviewState({ unreadable, isFull, unfinished, raised }: Stored, review: Review): CleanupAction[] {
  const { cluster } = review;
  const isRaiseLeft = raised.hpas.length > 0 && (cluster.mode === 'observe' || !hasWorkloads(cluster));
  const lowering = [...raised.hpas.map(toLowerCommand), toForgetCommand(raised.key)].join(' && ');
  return [
    ...unreadable.map((cause) => ({
      subject: {},
      action: hold(
        'state-unreadable',
        `${cause}. It counts as a pause, and "poolkeeper resume --all" clears it unless it is newer`,
      ),
    })),
    ...(isFull ? [{ subject: {}, action: block('state-full') }] : []),
    ...(isRaiseLeft ? [toLeftBehind({}, 'the minimum of an HPA is still raised', lowering)] : []),
    ...unfinished.flatMap((each) => reviewUnfinished(each, review) ?? []),
  ];
}

/** Workloads, and pools that have no group, cannot be read without the settings for them, so only the state tells of these. */
function reviewUnfinished(
  { key, name = key, state: text }: Stored['unfinished'][number],
  { cluster, isDecommissioning }: Review,
): CleanupAction | undefined {
  const state = readPoolState(text, name);
  if (state instanceof InputError) return undefined;
  const { retirement, signals } = state;
  const isHalfDone = retirement?.isStopped && !retirement.emptiedAt && retirement.owner === cluster.owner;
  const goesOn = retires(cluster) || (retirement?.isAsleep && sleeps(cluster));
  if (isHalfDone && !isDecommissioning && findRules(retirement).sizedBy && !goesOn) {
    const what = `its ${retirement.isAsleep ? 'sleep' : 'decommission'} has stopped half-way, with its limit at 0 and the old one in ${SAVED_KEY}`;
    return toLeftBehind({ pool: retirement.name }, what, `put that limit back, and run ${toForgetCommand(key)}`);
  }
  const workload = cluster.workloads.find((each) => toWorkloadKey(each.name) === name);
  const isSteered = cluster.mode === 'enforce' && workload !== undefined && workload.mode !== 'observe';
  if (signals?.before === undefined || isSteered) return undefined;
  const what = `a ceiling has lowered ${workload ? formatTarget(workload.target) : name} from ${signals.before} replicas`;
  return toLeftBehind({ workload: workload?.name }, what, `scale it back, and run ${toForgetCommand(key)}`);
}
