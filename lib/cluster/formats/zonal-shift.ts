import * as z from 'zod';
import { instant } from '../../primitives/time.ts';

/** A zone that the cluster is to do without for a time. */
export const zonalShiftSchema = z.object({
  /** Its name in the cluster's account, and not its id. */
  zone: z.string(),
  /** The first three are ARC's. A `taint` is all that tells of one of those while ARC cannot be asked. */
  source: z.enum(['manual', 'autoshift', 'practice-run', 'taint', 'pause']),
  since: instant,
  until: instant.optional(),
  /** Set in the stored state, which keeps a shift until the cluster has recovered from it. */
  endedAt: instant.optional(),
});
export type ZonalShift = z.output<typeof zonalShiftSchema>;
