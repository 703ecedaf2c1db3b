import * as z from 'zod';
import { type InputError, readStored } from '../primitives/errors.ts';
import { forecastSchema } from './formats/forecast.ts';
import { pauseSchema } from './formats/pause.ts';
import { readingSchema } from './formats/signals.ts';
import { SAVED_KEY } from './pool-resource.ts';

export interface Target {
  apiVersion: string;
  kind: string;
  namespace?: string | undefined;
  name: string;
}

const scaleSchema = z.object({
  /** Absent while nothing has set it, which is not zero. */
  desired: z.number().optional(),
  observed: z.number(),
});
export type Scale = z.output<typeof scaleSchema>;

/** A HorizontalPodAutoscaler. */
const hpaSchema = z.object({
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
  resourceVersion: z.string(),
  owner: z.string().optional(),
  target: z.object({ apiVersion: z.string(), kind: z.string(), name: z.string() }),
  min: z.number(),
  max: z.number(),
  /** Target percentages by resource. Any other kind of metric is there under its type. */
  metrics: z.record(z.string(), z.number()),
  saved: z.string().optional(),
});
export type Hpa = z.output<typeof hpaSchema>;

const workloadFactsSchema = z.object({
  name: z.string(),
  scale: scaleSchema.optional(),
  /** Why there is no such scale. */
  problem: z.string().optional(),
  /** The call that failed. */
  error: z.string().optional(),
  /** The text of its key in the state ConfigMap. */
  state: z.string().optional(),
});
export type WorkloadFacts = z.output<typeof workloadFactsSchema>;

/** All that sizing a cluster's workloads rests on. */
export const workloadsSchema = z.object({
  targets: z.array(workloadFactsSchema),
  hpas: z.array(hpaSchema),
  readings: z.array(readingSchema),
  forecasts: z.array(forecastSchema).optional(),
  pauses: z.array(pauseSchema).optional(),
  /** The text of the key that lists the HPAs that we have raised. */
  raised: z.string().optional(),
  /** The text of the cluster's own key in the state ConfigMap. */
  state: z.string().optional(),
});
export type Workloads = z.output<typeof workloadsSchema>;

/** What another's HPA had as its minimum, and what we have made of it. */
const raiseSchema = z.object({
  version: z.literal(1),
  owner: z.string(),
  min: z.number(),
  raisedTo: z.number(),
  reverts: z.number().optional(),
});
export type Raise = z.output<typeof raiseSchema>;

export function readRaise({ saved, name }: Hpa): Raise | InputError | undefined {
  return saved === undefined ? undefined : readStored(raiseSchema, saved, `${SAVED_KEY} on the HPA ${name}`);
}

export function toWorkloadKey(name: string): string {
  return `workload/${name}`;
}

export function parseApiGroup({ apiVersion }: Pick<Target, 'apiVersion'>): string {
  return apiVersion.includes('/') ? (apiVersion.split('/')[0] ?? '') : '';
}

export function formatTarget({ kind, namespace, name }: Target): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}
