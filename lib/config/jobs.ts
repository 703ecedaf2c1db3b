// Where only some jobs enforce, the others are switched off in the cluster's settings. So what acts, or grants a right to
// write, is safe without a thought for jobs. What reads or previews has to ask for `withAllJobs`.

import type { ClusterKeys } from './clusters.ts';
import type { Job, Mode, Modes } from './modes.ts';
import { JOBS, resolveModes } from './modes.ts';

type JobSettings = Pick<
  ClusterKeys,
  'interruptions' | 'scaling' | 'sleep' | 'retirement' | 'pools' | 'workloads' | 'prune'
>;

interface WithModes {
  /** `enforce` if any job does. */
  mode: Mode;
  modes: Modes;
  allJobs?: JobSettings | undefined;
}

export function applyModes(given: JobSettings, modes: Modes): WithModes & JobSettings {
  const { interruptions, scaling, sleep, retirement, pools, workloads, prune } = given;
  const allJobs = { interruptions, scaling, sleep, retirement, pools, workloads, prune };
  if (JOBS.every((job) => modes[job] === modes.scaling)) return { ...allJobs, mode: modes.scaling, modes };
  const off = { enabled: false };
  return {
    ...allJobs,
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
    allJobs,
  };
}

/** The settings of every job, in observe mode unless all enforce: what a cluster is read by and previewed with. */
export function withAllJobs<Settings extends WithModes>(cluster: Settings): Settings {
  return cluster.allJobs
    ? { ...cluster, ...cluster.allJobs, mode: 'observe', modes: resolveModes(), allJobs: undefined }
    : cluster;
}

/** The settings that one job goes by. */
export function toJobSettings<Settings extends WithModes>(cluster: Settings, job: Job): Settings {
  return cluster.modes[job] === 'observe' ? withAllJobs(cluster) : cluster;
}

/** Such as `enforce`, or `enforce: interruptions; observe: scaling, retirement, workloads`. */
export function describeModes({ mode, modes }: Pick<WithModes, 'mode' | 'modes'>): string {
  const list = (wanted: Mode): string => JOBS.filter((job) => modes[job] === wanted).join(', ');
  return list('enforce') && list('observe') ? `enforce: ${list('enforce')}; observe: ${list('observe')}` : mode;
}
