import { CORDON_TAINT, type Taint } from '../cluster/node.ts';
import type { Pod } from '../cluster/pod.ts';
import { type Needs, tolerates } from '../cluster/pod-requirements.ts';
import type { Resources } from '../cluster/resources.ts';
import { holds, type LabelSelector, type Labels, labelOf, NAME_KEY } from '../cluster/selector.ts';

/** A node that exists or is imagined, before any pod is on it. */
export interface Site {
  name: string;
  labels: Labels;
  taints: Taint[];
  unschedulable: boolean;
  allocatable: Resources;
  attachLimits: Resources;
}

/** A pod that exists or is imagined. */
export type Tenant = Pick<Pod, 'namespace' | 'labels' | 'needs'> & Partial<Pick<Pod, 'volumeClaims' | 'goneBy'>>;

export const CORDON: Taint = { key: CORDON_TAINT, effect: 'NoSchedule' };

/** Why the pod could not run there even if the whole cluster were empty and the node of any size. */
export function mismatch(needs: Needs, site: Site): string | undefined {
  if (site.unschedulable && !tolerates(needs.tolerations, CORDON)) return 'it is cordoned';
  const taint = untoleratedTaint(needs, site);
  if (taint) return `the taint ${taint.key} is not tolerated`;
  return suitsAffinity(needs, site) ? undefined : 'the node selector or affinity does not match';
}

export function untoleratedTaint({ tolerations }: Needs, { taints }: Site): Taint | undefined {
  return taints.find((taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(tolerations, taint));
}

export function suitsAffinity({ nodeSelector, nodeTerms }: Needs, site: Site): boolean {
  return suits(nodeSelector, site) && (nodeTerms === undefined || suitsOne(nodeTerms, site));
}

/** Unlike other selectors, a node selector term that asks for nothing matches nothing. */
export function suitsOne(terms: LabelSelector[], site: Site): boolean {
  return terms.some((term) => term.length > 0 && suits(term, site));
}

function suits(selector: LabelSelector, { name, labels }: Site): boolean {
  return selector.every((each) => holds(each, each.key === NAME_KEY ? name : labelOf(labels, each.key)));
}
