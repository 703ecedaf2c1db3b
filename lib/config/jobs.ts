// Where only some jobs enforce, the others are switched off in the cluster's settings. Whatever acts or grants a right
// then needs to know nothing of jobs. Only reading and previewing go by the whole settings, which are kept beside.

import type { ClusterKeys } from './clusters.ts';
import type { Mode, Modes } from './modes.ts';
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

/** The settings of every job, to read the cluster by and to preview with. Nothing is written under them that was not before. */
export function toWhole<Settings extends Moded>(cluster: Settings): Settings {
  return cluster.whole
    ? { ...cluster, ...cluster.whole, mode: 'observe', modes: resolveModes(), whole: undefined }
    : cluster;
}
