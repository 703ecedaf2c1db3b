import * as z from 'zod';
import { taintSchema } from './node.ts';
import { resourcesSchema } from './resources.ts';
import { labelsSchema } from './selector.ts';

/** What a pool's next node will be like, in whichever zone it comes up. */
export const templateSchema = z.object({
  labels: labelsSchema,
  /** The keys of the labels whose value is the zone. */
  zoneLabels: z.array(z.string()),
  taints: z.array(taintSchema),
  capacity: resourcesSchema,
  /** What is left for pods that the scheduler places. */
  allocatable: resourcesSchema,
  /** How many volumes each CSI driver can attach, where that is known. */
  attachLimits: resourcesSchema,
});
export type Template = z.output<typeof templateSchema>;
