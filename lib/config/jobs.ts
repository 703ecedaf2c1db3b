// Where only some jobs enforce, the others are switched off in the cluster's settings. Whatever acts or grants a right
// then needs to know nothing of jobs. Only reading and previewing go by the whole settings, which are kept beside.

import type { ClusterKeys } from './clusters.ts';
import type { Job, Mode, Modes } from './modes.ts';
import { JOBS, resolveModes } from './modes.ts';

type JobSettings = Pick<
  ClusterKeys,
  'interruptions' | 'scaling' | 'sleep' | 'retirement' | 'pools' | 'workloads' | 'prune'
>;

interface Moded {
  /** `enforce` if any job does. */
  mode: Mode;
  modes: Modes;
  whole?: JobSettings | undefined;
}

export function applyModes(given: JobSettings, modes: Modes): Moded & JobSettings {
  const { interruptions, scaling, sleep, retirement, pools, workloads, prune } = given;
  const whole = { interruptions, scaling, sleep, retirement, pools, workloads, prune };
  if (JOBS.every((job) => modes[job] === modes.scaling)) return { ...whole, mode: modes.scaling, modes };
  const off = { enabled: false };
  return {
    ...whole,
    ...(modes.interruptions === 'observe' && { interruptions: { ...interruptions, ...off } }),
    ...(modes.scaling === 'observe' && {
      scaling: { ...scaling, ...off, consolidation: { ...scaling.consolidation, ...off } },
      sleep: undefined,
      pools: pools.map((pool) => ({ ...pool, signals: undefined, pin: undefined })),
      // Scaling turns retirement on in any mode.
      retirement: { ...retirement, enabled: retirement.enabled ?? (scaling.enabled || undefined) },
    }),
    ...(modes.retirement === 'observe' && { retirement: { ...retirement, ...off } }),
    ...(modes.workloads === 'observe' && { workloads: [], prune: false }),
    mode: 'enforce',
    modes,
    whole,
  };
}

/** The settings of every job, in observe mode unless all enforce: what a cluster is read by and previewed with. */
export function toWhole<Settings extends Moded>(cluster: Settings): Settings {
  return cluster.whole
    ? { ...cluster, ...cluster.whole, mode: 'observe', modes: resolveModes(), whole: undefined }
    : cluster;
}

/** The settings that one job goes by. */
export function toJobSettings<Settings extends Moded>(cluster: Settings, job: Job): Settings {
  return cluster.modes[job] === 'observe' ? toWhole(cluster) : cluster;
}

/** Such as `enforce`, or `enforce: interruptions; observe: scaling, retirement, workloads`. */
export function describeModes({ mode, modes }: Pick<Moded, 'mode' | 'modes'>): string {
  const list = (wanted: Mode): string => JOBS.filter((job) => modes[job] === wanted).join(', ');
  return list('enforce') && list('observe') ? `enforce: ${list('enforce')}; observe: ${list('observe')}` : mode;
}
