import * as z from 'zod';
import { MINUTE } from '../primitives/time.ts';
import { makeSwitchable, requireMatch } from './checks.ts';
import { budget, duration } from './values.ts';

/** A node is unhealthy while its condition of this type has one of the statuses, and is replaced `after` that long. */
export interface RepairPolicy {
  type: string;
  statuses: string[];
  after: number;
}

/**
 * The kubelet's and those of EKS's node monitoring agent, with the times that Karpenter and managed node groups use.
 * https://docs.aws.amazon.com/eks/latest/userguide/node-health.html
 */
const KNOWN: RepairPolicy[] = [
  { type: 'Ready', statuses: ['False', 'Unknown'], after: 30 * MINUTE },
  { type: 'AcceleratedHardwareReady', statuses: ['False'], after: 10 * MINUTE },
  { type: 'ContainerRuntimeReady', statuses: ['False'], after: 30 * MINUTE },
  { type: 'KernelReady', statuses: ['False'], after: 30 * MINUTE },
  { type: 'NetworkingReady', statuses: ['False'], after: 30 * MINUTE },
  { type: 'StorageReady', statuses: ['False'], after: 30 * MINUTE },
];
const DEFAULT_AFTER = 30 * MINUTE;

// Without quotes, YAML reads True and False as booleans.
const status = z.union([z.enum(['True', 'False', 'Unknown']), z.boolean().transform((is) => (is ? 'True' : 'False'))], {
  error: 'must be True, False or Unknown',
});

const condition = makeSwitchable(
  z.strictObject({ enabled: z.boolean().default(true), status: status.optional(), after: duration.optional() }),
);

const conditions = z
  .record(
    requireMatch(/^[A-Za-z0-9][\w./-]{0,315}$/, 'the type of a node condition, such as KernelDeadlock'),
    condition,
  )
  .superRefine((given, context) => {
    for (const [type, { enabled, status: own }] of Object.entries(given)) {
      const known = KNOWN.find((each) => each.type === type);
      const message =
        known && own !== undefined && !known.statuses.includes(own)
          ? `must be ${known.statuses.join(' or ')}, since that is what tells of a fault`
          : !known && enabled && own === undefined && 'needs the status that tells of a fault: True, False or Unknown';
      if (message) context.addIssue({ code: 'custom', path: known ? [type, 'status'] : [type], message });
    }
  });

function toPolicies(given: z.output<typeof conditions>): RepairPolicy[] {
  const [known, own] = [new Map(KNOWN.map((each) => [each.type, each])), new Map(Object.entries(given))];
  return [...new Set([...known.keys(), ...own.keys()])].flatMap((type) => {
    const { statuses = [], after: usual = DEFAULT_AFTER } = known.get(type) ?? {};
    const { enabled = true, status: bad, after = usual } = own.get(type) ?? {};
    return enabled ? { type, statuses: bad === undefined ? statuses : [bad], after } : [];
  });
}

export const repair = makeSwitchable(
  z.strictObject({
    enabled: z.boolean().default(true),
    conditions: conditions.transform(toPolicies).prefault({}),
    maxUnhealthy: budget.prefault('20%'),
  }),
).prefault(false);
