import type { ScalablePool } from '../cluster/node-pool.ts';
import type { Template } from '../cluster/node-template.ts';
import type { PoolScaling } from '../cluster/pool-scaling.ts';
import { type Resources, toSizes } from '../cluster/resources.ts';
import { getLabel } from '../cluster/selector.ts';

/** Nodes of one type differ a little in what they report. */
const TOLERANCE = 0.05;

/** Labels by which twins in different zones differ. */
const NAMING_LABEL =
  /^(eks\.amazonaws\.com\/(nodegroup|sourceLaunchTemplate)|alpha\.eksctl\.io\/|k8s\.amazonaws\.com\/eniConfig$|k8s\.io\/cloud-provider-aws$|lifecycle$)|\/(zone|zone-id)$/;

/**
 * Pools that are alike but for their zone and name, and so scale up evenly.
 * https://github.com/kubernetes/autoscaler/blob/cluster-autoscaler-release-1.34/cluster-autoscaler/proposals/balance_similar.md
 */
export function groupSimilarPools(pools: ScalablePool[], balance: boolean): ScalablePool[][] {
  const sets: ScalablePool[][] = [];
  for (const pool of pools) {
    const similar = balance ? sets.find(([first]) => first && areSimilar(first.scaling, pool.scaling)) : undefined;
    if (similar) similar.push(pool);
    else sets.push([pool]);
  }
  return sets;
}

function areSimilar(a: PoolScaling, b: PoolScaling): boolean {
  // A learned template has many labels that a derived one lacks, so only those that both have can tell them apart.
  const agrees = ([key, value]: [string, string]): boolean =>
    NAMING_LABEL.test(key) || (getLabel(b.template.labels, key) ?? value) === value;
  return (
    a.priority === b.priority &&
    areClose(toSizes(a.room), toSizes(b.room)) &&
    Object.entries(a.template.labels).every(agrees) &&
    describeTaints(a.template) === describeTaints(b.template)
  );
}

function areClose(a: Resources, b: Resources): boolean {
  return Object.entries(a).every(
    ([name, first]) => Math.abs(first - (b[name] ?? 0)) <= TOLERANCE * Math.max(first, b[name] ?? 0),
  );
}

function describeTaints({ taints }: Template): string {
  return taints
    .map(({ key, value = '', effect }) => `${key}=${value}:${effect}`)
    .sort()
    .join();
}
