import { isClusterGone } from '../aws/eks.ts';
import type { Notification } from '../cluster/formats/notification.ts';
import type { Work } from '../cluster/formats/work.ts';
import type { Node } from '../cluster/node.ts';
import { toJobSettings } from '../config/jobs.ts';
import type { Job } from '../config/modes.ts';
import { isToldInStorm } from '../drain/storm.ts';
import type { Outcome } from '../planner/actions.ts';
import { hold } from '../planner/blocker.ts';
import type { Measure } from '../planner/metrics.ts';
import { type Entry, type Subject, toEntry } from '../planner/plan.ts';
import { toFailureEntry, toOutcomeEntry } from '../report/entries.ts';
import { publishNodeEvents } from '../report/node-events.ts';
import type { Cluster } from './client-cache.ts';
import type { ClusterRegistry } from './cluster-registry.ts';

export interface Followup {
  work: Work;
  due: number;
  /**
   * A `copy` is a step that is probably queued already. A `resting` one is of a drain that has come as far as it can
   * for now. A queue treats them all alike, and the CLI does not.
   */
  kind: 'next' | 'copy' | 'resting';
  /** The step is past the end of its chain. The functions leave it to a pass, and the CLI has its timeout. */
  unchained?: boolean;
}

/** One invocation of a function or of the CLI. They differ only in where reports and later work go. */
export interface Run {
  registry: ClusterRegistry;
  /** False for a preview. Observe mode holds writes back whatever this says. */
  apply: boolean;
  /** Its configuration is the deployment's, and not an operator's copy. */
  isDeployed: boolean;
  /** When its calls are ended, if that is soon enough for a pass to plan for. */
  deadline?: number;
  now(): number;
  report(entry: Entry): void;
  measure(measure: Measure): void;
  /** Gathered until the run is over. */
  notifications: Notification[];
  schedule(followup: Followup): Promise<void>;
}

/** The items that are not dealt with yet, each with the error that says why. They have been reported. */
export type Failures<Item> = Map<Item, unknown>;

export function writesTo(run: Run, cluster: Cluster): boolean {
  return run.apply && cluster.config.mode === 'enforce';
}

/** The cluster as one job has it. Nothing is written to it if that job observes. */
export function toJobCluster(cluster: Cluster, job: Job): Cluster {
  return { ...cluster, config: toJobSettings(cluster.config, job) };
}

/** Reports an item's error and has the item tried again, unless its cluster is deleted and nothing is left to do. */
export function noteFailure<Item>(
  run: Run,
  failures: Failures<Item>,
  item: Item,
  subject: Subject,
  error: unknown,
): void {
  if (isClusterGone(error)) {
    run.report(toEntry(subject, hold('cluster-deleted'), 'held'));
  } else {
    failures.set(item, error);
    run.report(toFailureEntry(subject, error));
  }
}

export function reportOutcomes(run: Run, subject: Subject, outcomes: Outcome[]): Entry[] {
  const entries = outcomes.map((outcome) => toOutcomeEntry(subject, outcome));
  for (const entry of entries) run.report(entry);
  return entries;
}

/** An Event that cannot be written is worth a line in the log, and not worth doing the work again. */
export async function tellNode(
  run: Run,
  { config, kube }: Cluster,
  node: Node,
  entries: Entry[],
  isStorm = false,
): Promise<void> {
  try {
    await publishNodeEvents(kube, node, isStorm ? entries.filter(isToldInStorm) : entries, run.now());
  } catch (error) {
    run.report(toFailureEntry({ cluster: config.id, node: node.name }, error));
  }
}
