import type { Template } from '../cluster/node-template.ts';
import { type Resources, sizesOf } from '../cluster/resources.ts';
import { labelOf } from '../cluster/selector.ts';
import type { Supply } from './next-nodes.ts';

/** Nodes of one type differ a little in what they report. */
const TOLERANCE = 0.05;

/** Labels by which twins in different zones differ. */
const NAMING_LABEL =
  /^(eks\.amazonaws\.com\/(nodegroup|sourceLaunchTemplate)|alpha\.eksctl\.io\/|k8s\.amazonaws\.com\/eniConfig$|k8s\.io\/cloud-provider-aws$|lifecycle$)|\/(zone|zone-id)$/;

/** Pools that are alike but for their zone and name, and so share growth evenly. */
export function familiesOf(supplies: Supply[], balance: boolean): Supply[][] {
  const families: Supply[][] = [];
  for (const supply of supplies) {
    const family = balance ? families.find(([first]) => first && areSimilar(first, supply)) : undefined;
    if (family) family.push(supply);
    else families.push([supply]);
  }
  return families;
}

function areSimilar(a: Supply, b: Supply): boolean {
  const [first, second] = [a.pool.template, b.pool.template];
  // A learned template has many labels that a derived one lacks, so only those that both have can tell them apart.
  const agrees = ([key, value]: [string, string]): boolean =>
    NAMING_LABEL.test(key) || (labelOf(second.labels, key) ?? value) === value;
  return (
    a.pool.priority === b.pool.priority &&
    areClose(sizesOf(a.room), sizesOf(b.room)) &&
    Object.entries(first.labels).every(agrees) &&
    taintsOf(first) === taintsOf(second)
  );
}

function areClose(a: Resources, b: Resources): boolean {
  return Object.entries(a).every(
    ([name, first]) => Math.abs(first - (b[name] ?? 0)) <= TOLERANCE * Math.max(first, b[name] ?? 0),
  );
}

function taintsOf({ taints }: Template): string {
  return taints
    .map(({ key, value = '', effect }) => `${key}=${value}:${effect}`)
    .sort()
    .join();
}
