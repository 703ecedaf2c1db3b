import type { PoolState } from '../../cluster/formats/pool-state.ts';
import type { Group } from '../../cluster/group.ts';
import { readDeclared } from '../../cluster/group-tags.ts';
import type { Launch } from '../../cluster/launch.ts';
import type { Taint } from '../../cluster/node.ts';
import type { Template } from '../../cluster/node-template.ts';
import { getLabel } from '../../cluster/selector.ts';
import type { StateNode } from '../../cluster/state-node.ts';
import { listLastingTaints } from '../../cluster/taints.ts';
import type { Scaling } from '../../config/schema.ts';
import { deriveTemplate } from './derived.ts';
import { learnTemplate, listModels } from './learned.ts';

export interface NextNode {
  template: Template;
  /** What to keep for when the pool has no nodes. */
  learned: PoolState['learned'];
  /** The keys of labels that tags promise and the nodes lack. */
  belied: string[];
}

/** The pool's next node: like its present ones, else like its earlier ones, else as its definition suggests. */
export function predictNextNode(
  { group, launch, stateNodes, state }: { group: Group; launch: Launch; stateNodes: StateNode[]; state: PoolState },
  scaling: Scaling,
  now: number,
): NextNode {
  const declared = readDeclared(group);
  const derived = deriveTemplate(launch, declared, group.zones);
  const stored = state.learned?.definition === launch.definition ? state.learned : undefined;
  const models = listModels(stateNodes, launch, now);
  const seen = learnTemplate(models, group, launch, scaling);
  const addResources = (template: Template): Template => ({
    ...template,
    allocatable: { ...declared.resources, ...template.allocatable },
  });

  if (!seen) {
    const remembered =
      stored && addResources({ ...stored.template, labels: { ...declared.labels, ...stored.template.labels } });
    return {
      template: remembered ?? { ...derived, taints: listLastingTaints(derived.taints, scaling) },
      learned: stored,
      belied: [],
    };
  }
  // Someone may have put a taint on a lone node by hand. Remembered, it would keep the pool from ever scaling up again.
  const isWitnessed = models.length > 1 || models.some(({ startedAt }) => now < startedAt + scaling.launchTimeout);
  const known = [...derived.taints, ...(stored?.template.taints ?? [])];
  const isInnate = ({ key }: Taint): boolean => isWitnessed || known.some((taint) => taint.key === key);
  return {
    template: addResources(seen),
    learned: { definition: launch.definition, template: { ...seen, taints: seen.taints.filter(isInnate) } },
    belied: Object.keys(declared.labels).filter((key) =>
      models.every(({ node }) => getLabel(node.labels, key) === undefined),
    ),
  };
}
