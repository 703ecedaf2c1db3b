import { by } from '../../model/collections.ts';
import type { Resources } from '../../model/resources.ts';
import type { Template } from '../../model/template.ts';
import type { Supply } from './supply.ts';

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
  return a.pool.priority === b.pool.priority && areClose(a.room, b.room) && kindOf(first) === kindOf(second);
}

function areClose(a: Resources, b: Resources): boolean {
  return Object.keys({ ...a, ...b }).every((name) => {
    const [first, second] = [a[name] ?? 0, b[name] ?? 0];
    return Math.abs(first - second) <= TOLERANCE * Math.max(Math.abs(first), Math.abs(second));
  });
}

function kindOf({ labels, taints }: Template): string {
  return JSON.stringify([
    Object.entries(labels)
      .filter(([key]) => !NAMING_LABEL.test(key))
      .sort(by(([key]) => key)),
    taints.map(({ key, value = '', effect }) => `${key}=${value}:${effect}`).sort(),
  ]);
}
