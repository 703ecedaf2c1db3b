import * as z from 'zod';
import { parseStored } from './errors.ts';
import { groupSchema } from './group.ts';
import { instanceSchema } from './instance.ts';
import { inventorySchema } from './inventory.ts';
import { nodeSchema } from './node.ts';
import { pauseSchema } from './pause.ts';
import { podInterner, podSchema } from './pod.ts';
import { instant } from './time.ts';
import { workloadsSchema } from './workload.ts';

/**
 * A cluster, or the part of it that a decision needs. An instance or group that is missing from it is unknown,
 * not gone.
 */
const snapshotSchema = z.object({
  version: z.literal(1),
  cluster: z.string(),
  /** The selector that covered the cluster, which cannot be worked out offline. */
  selectedBy: z.string().optional(),
  takenAt: instant,
  nodes: z.array(nodeSchema),
  pods: z.array(podSchema),
  instances: z.array(instanceSchema),
  groups: z.array(groupSchema),
  /** The attached volumes, less those of pods that no eviction will move. Absent when they were not read. */
  volumes: z.array(z.object({ node: z.string(), name: z.string() })).optional(),
  /** Read only for a cluster that is scaled. */
  inventory: inventorySchema.optional(),
  /** Absent when they were not read. */
  pauses: z.array(pauseSchema).optional(),
  workloads: workloadsSchema.optional(),
});
export type Snapshot = z.output<typeof snapshotSchema>;
export type Volume = NonNullable<Snapshot['volumes']>[number];

export function encodeSnapshot(snapshot: Snapshot): string {
  return `${JSON.stringify(z.encode(snapshotSchema, snapshot), undefined, 2)}\n`;
}

export function decodeSnapshot(text: string, what: string): Snapshot {
  const snapshot = parseStored(snapshotSchema, text, what);
  return { ...snapshot, pods: snapshot.pods.map(podInterner()) };
}
