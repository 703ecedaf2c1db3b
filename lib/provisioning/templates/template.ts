import type { PoolState } from '../../cluster/formats/pool-state.ts';
import type { Group } from '../../cluster/group.ts';
import { readDeclared } from '../../cluster/group-tags.ts';
import type { Launch } from '../../cluster/launch.ts';
import type { Template } from '../../cluster/node-template.ts';
import {
  isAccelerator,
  listDevices,
  listExtendedResources,
  pickLargest,
  resemblesAccelerator,
} from '../../cluster/resources.ts';
import { getLabel } from '../../cluster/selector.ts';
import { mayBeLaunchedFor } from '../../cluster/startup.ts';
import type { StateNode } from '../../cluster/state-node.ts';
import { listLastingTaints, pickKnownTaints } from '../../cluster/taints.ts';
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

export interface TemplateSources {
  group: Group;
  launch: Launch;
  stateNodes: StateNode[];
  state: PoolState;
  /** Since when some pod has been without a node. */
  podsWaitingSince: number | undefined;
}

/**
 * The pool's next node: like its present ones, else like its earlier ones, else as its definition and tags have it.
 * Nodes count only while they are of the definition, so they fill in what that leaves open and correct what is estimated.
 */
export function predictNextNode(sources: TemplateSources, scaling: Scaling, now: number): NextNode {
  const { group, launch, stateNodes, state } = sources;
  const declared = readDeclared(group);
  const derived = deriveTemplate(launch, declared, group.zones);
  const stored = state.learned?.definition === launch.definition ? state.learned : undefined;
  const models = listModels(stateNodes, launch, now);
  const seen = learnTemplate(models, group, launch, scaling);
  const addResources = (template: Template): Template => ({
    ...template,
    allocatable: { ...declared.resources, ...template.allocatable },
  });

  const remembered =
    stored && addResources({ ...stored.template, labels: { ...declared.labels, ...stored.template.labels } });
  const expected = remembered
    ? restoreDevices(remembered, derived)
    : { ...derived, taints: listLastingTaints(derived.taints, scaling) };
  if (!seen) return { template: expected, learned: stored, belied: [] };

  const known = [...derived.taints, ...(stored?.template.taints ?? [])];
  const wait = { podCreatedAt: sources.podsWaitingSince, scaledUpAt: state.scaledUpAt };
  const started = models.filter((model) => !mayBeLaunchedFor(model, wait, scaling));
  const learned =
    started.length < models.length
      ? excuseNewNodes(seen, learnTemplate(started, group, launch, scaling) ?? { ...expected, taints: known }, models)
      : seen;
  // Someone may have put a taint on a lone node by hand. Remembered, it would keep the pool from ever scaling up again.
  const isWitnessed = models.length > 1 || models.some(({ startedAt }) => now < startedAt + 2 * scaling.launchTimeout);
  return {
    template: addResources(learned),
    learned: {
      definition: launch.definition,
      template: isWitnessed ? learned : { ...learned, taints: pickKnownTaints(seen.taints, known) },
    },
    belied: Object.keys(declared.labels).filter(
      (key) => started.length > 0 && models.every(({ node }) => getLabel(node.labels, key) === undefined),
    ),
  };
}

/**
 * A new node may only be passing through a taint, or be yet to get a label or all of its devices. Counted on, that would have
 * more nodes launched for its pods. So in those it teaches nothing worse than what was known.
 */
function excuseNewNodes(seen: Template, known: Template, models: StateNode[]): Template {
  const labels = Object.entries(known.labels).filter(([key, value]) =>
    models.every(({ node }) => (getLabel(node.labels, key) ?? value) === value),
  );
  const devices = listExtendedResources(known.allocatable)
    .filter((name) => seen.allocatable[name])
    .map((name) => [name, known.allocatable[name]]);
  return {
    ...seen,
    labels: { ...Object.fromEntries(labels), ...seen.labels },
    taints: pickKnownTaints(seen.taints, known.taints),
    allocatable: pickLargest([seen.allocatable, Object.fromEntries(devices)]),
  };
}

/** The last nodes may have lacked a plugin that the next one gets. One that they had under another name is not that. */
function restoreDevices(remembered: Template, { allocatable }: Template): Template {
  const restored = listExtendedResources(allocatable)
    .filter((name) => !remembered.allocatable[name])
    .filter((name) => !isAccelerator(name) || !listDevices(remembered.allocatable).some(resemblesAccelerator))
    .map((name) => [name, allocatable[name]]);
  return { ...remembered, allocatable: { ...remembered.allocatable, ...Object.fromEntries(restored) } };
}
