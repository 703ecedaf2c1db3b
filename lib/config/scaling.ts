import * as z from 'zod';
import { DEFAULT_SCHEDULER } from '../cluster/pod-requirements.ts';
import { MINUTE, SECOND } from '../primitives/time.ts';
import { makeSwitchable, requireMatch } from './checks.ts';
import { count, defineQuantity, delay, duration, fraction, MAX_SIZE, percentage } from './values.ts';

const priority = z.int({ error: 'must be a whole number' });

/** What a pool, or a tag on its group, may set differently from its cluster. */
const thresholds = {
  after: delay,
  unreadyAfter: delay,
  utilization: fraction,
  gpuUtilization: fraction,
  ignoreDaemonSets: z.boolean(),
};

const scaleDown = z.strictObject({
  enabled: z.boolean().default(true),
  after: thresholds.after.prefault('10m'),
  unreadyAfter: thresholds.unreadyAfter.prefault('20m'),
  utilization: thresholds.utilization.default(0.5),
  gpuUtilization: thresholds.gpuUtilization.default(0.5),
  ignoreDaemonSets: thresholds.ignoreDaemonSets.default(false),
  delayAfterScaleUp: delay.prefault('10m'),
  delayAfterScaleDown: delay.prefault('0s'),
  delayAfterFailure: delay.prefault('3m'),
  maxNodes: count(1, 100).default(10),
  maxDrains: count(1, 100).default(1),
  evictionTimeout: duration.prefault('2m'),
  keepSystemPods: z.boolean().default(true),
  keepLocalStorage: z.boolean().default(true),
  safeToEvictLocalVolumes: z
    .array(requireMatch(/^[a-z0-9*?-]{1,63}$/, 'the name of a volume in a pod, or a pattern such as istio-*'))
    .max(100, { error: 'must list at most 100 volumes' })
    .optional(),
  keepCustomControllers: z.boolean().default(true),
});

const consolidation = z.strictObject({
  enabled: z.boolean().default(true),
  after: delay.prefault('10m'),
  minSavings: percentage.prefault('10%'),
  onDemandToSpot: z.boolean().default(false),
});

const backoff = z
  .strictObject({ first: duration.prefault('5m'), longest: duration.prefault('30m'), reset: duration.prefault('3h') })
  .refine(({ first, longest }) => first <= longest, { error: 'must not be longer than "longest"', path: ['first'] });

export const scaling = makeSwitchable(
  z.strictObject({
    enabled: z.boolean().default(true),
    discover: z.boolean().default(false),
    interval: duration
      .refine((length) => length >= 5 * SECOND && length <= MINUTE, { error: 'must be between 5s and 1m' })
      .prefault('10s'),
    newPodDelay: delay.prefault('0s'),
    expendableBelow: priority.default(-10),
    schedulers: z.array(z.string()).default([DEFAULT_SCHEDULER]),
    expander: z.enum(['price', 'least-waste']).default('price'),
    balance: z.boolean().default(true),
    launchTimeout: duration.prefault('15m'),
    backoff: backoff.prefault({}),
    startupTaints: z.array(requireMatch(/^[\w./-]{1,317}$/, 'the key of a taint')).default([]),
    limits: z
      .strictObject({
        nodes: count(0, MAX_SIZE),
        cpu: defineQuantity('cpu'),
        memory: defineQuantity('memory'),
        gpu: count(0, MAX_SIZE),
      })
      .partial()
      .default({}),
    brake: z.strictObject({ nodes: count(0, MAX_SIZE).optional(), share: fraction.default(0.45) }).prefault({}),
    scaleDown: makeSwitchable(scaleDown).prefault({}),
    consolidation: makeSwitchable(consolidation).prefault(false),
  }),
).prefault(false);

/** The keys of a pool that say how it is sized. */
export const poolSizing = {
  scaling: z.boolean().optional(),
  min: count(0, MAX_SIZE).optional(),
  max: count(0, MAX_SIZE).optional(),
  priority: priority.optional(),
  spare: count(0, 1000).optional(),
  overProvision: count(0, 1000).optional(),
  instanceTypes: z
    .array(requireMatch(/^[a-z0-9.*-]{1,40}$/, 'an instance type or a pattern, such as m6i.*'))
    .optional(),
  scaleDown: makeSwitchable(z.strictObject({ enabled: z.boolean(), ...thresholds }).partial()).optional(),
};
