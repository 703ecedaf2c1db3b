import type { PoolState } from '../../cluster/formats/pool-state.ts';
import { readDeclared } from '../../cluster/group-tags.ts';
import type { InstanceType, Launch } from '../../cluster/launch.ts';
import { canServePods } from '../../cluster/launch.ts';
import type { Template } from '../../cluster/node-template.ts';
import type { Resources } from '../../cluster/resources.ts';
import { listDevices, pickLargest, subtractResources } from '../../cluster/resources.ts';
import type { Scaling } from '../../config/schema.ts';
import { compareBy, groupBy } from '../../primitives/collections.ts';
import { deriveNode, deriveTemplate, TYPE_LABELS } from './derived.ts';
import { listModels } from './learned.ts';
import type { NextNode, TemplateSources } from './template.ts';
import { predictNextNode } from './template.ts';

const MAX_REMEMBERED = 50;

/** What node-feature-discovery and NVIDIA's plugins say of the machine. */
const HARDWARE_LABEL =
  /^(feature\.node\.kubernetes\.io\/(cpu|memory|storage)-|nvidia\.com\/gpu\.(count|family|machine|memory|product))/;

export interface FlexibleNodes {
  templates: Map<InstanceType, Template>;
  /** What to keep for when the pool has no node of a type. */
  learnedTypes: PoolState['learnedTypes'];
}

/** A node of the pool, and the types that it stands for. */
interface Model {
  types: InstanceType[];
  template: Template;
}

/** The next node of each flexible type: like the pool's nodes of that type, else like its others in all but size. */
export function predictFlexibleNodes(
  sources: TemplateSources,
  own: NextNode,
  scaling: Scaling,
  now: number,
): FlexibleNodes {
  const { launch, state } = sources;
  const { definition, flexibleTypes = [] } = launch;
  const stored = state.learnedTypes?.definition === definition ? state.learnedTypes : undefined;
  const toModel = (name: string | undefined, template: Template | undefined): Model | undefined => {
    const types = flexibleTypes.filter((type) => type.name === name);
    return template && types.length > 0 ? { types, template } : undefined;
  };
  const expect = (type: InstanceType, flexible: Model | undefined): Template | undefined => {
    const model = own.learned || !flexible ? { types: launch.types, template: own.template } : flexible;
    const template = adaptTemplate(model, type, sources);
    return template && { ...template, ...stored?.sizes.find(({ name }) => name === type.name)?.size };
  };

  const remembered = toModel(stored?.sizes[0]?.name, stored?.template);
  const byType = groupBy(sources.stateNodes, ({ member }) => member?.type);
  const seen = flexibleTypes.toSorted(compareBy(({ name }) => name)).flatMap((type) => {
    const single = { ...launch, types: [type] };
    const stateNodes = listModels(byType.get(type.name) ?? [], single, now);
    const template = stateNodes.length > 0 ? expect(type, remembered) : undefined;
    if (!template) return [];
    const known = { ...state, learned: { definition, template } };
    return { type, ...predictNextNode({ ...sources, launch: single, stateNodes, state: known }, scaling, now) };
  });

  const [first] = seen;
  const model = toModel(first?.type.name, first?.learned?.template) ?? remembered;
  const sizes = [
    ...seen.map(({ type: { name }, template: { capacity, allocatable, attachLimits } }) => ({
      name,
      size: { capacity, allocatable, attachLimits },
    })),
    ...(stored?.sizes ?? []).filter(({ name }) => !seen.some(({ type }) => type.name === name)),
  ];
  return {
    templates: new Map(
      flexibleTypes.flatMap((type) => {
        const template = seen.find((each) => each.type === type)?.template ?? expect(type, model);
        return template ? [[type, template] as const] : [];
      }),
    ),
    learnedTypes: model && { definition, template: model.template, sizes: sizes.slice(0, MAX_REMEMBERED) },
  };
}

/** Undefined if the model shows a pod limit that the type has no addresses for. */
function adaptTemplate(
  { types, template }: Model,
  type: InstanceType,
  { group, launch }: TemplateSources,
): Template | undefined {
  const estimate = deriveTemplate({ ...launch, types }, { ...readDeclared(group), resources: {} }, group.zones);
  // A limit that is not the expected one is fixed in a way that could not be read, and so holds for every type.
  const { pods: maxPods } = template.capacity;
  const isFixed = maxPods !== undefined && maxPods !== estimate.capacity.pods;
  if (isFixed && !canServePods(type, maxPods, types)) return undefined;
  const fixed: Launch = isFixed ? { ...launch, kubelet: { ...launch.kubelet, maxPods } } : launch;
  const { capacity, allocatable } = deriveNode(type, fixed, {});

  // What the model keeps from pods beyond the estimate, such as for static pods, every type is going to keep.
  const { cpu = 0, memory = 0, pods = 0 } = subtractResources(computeKept(template), computeKept(estimate));
  const lacking = Math.max(0, (estimate.allocatable.memory ?? 0) - (template.allocatable.memory ?? 0));
  const kept = pickLargest([{ cpu, memory: Math.min(memory, lacking), pods }, {}]);
  const resize = (known: Resources, derived: Resources): Resources => {
    const devices = listDevices(known).filter((name) => name in type.hardware || name.startsWith('nvidia.com/'));
    const { 'ephemeral-storage': disk = 0, ...machine } = derived;
    const others = Object.entries(known).filter(([name]) => !devices.includes(name));
    return { 'ephemeral-storage': disk, ...Object.fromEntries(others), ...machine };
  };
  const labels = Object.entries(template.labels).filter(([key]) => !HARDWARE_LABEL.test(key));
  return {
    ...template,
    labels: Object.fromEntries([...labels, ...TYPE_LABELS.map((key) => [key, type.name])]),
    capacity: resize(template.capacity, capacity),
    allocatable: resize(template.allocatable, pickLargest([subtractResources(allocatable, kept), {}])),
  };
}

function computeKept({ capacity, allocatable }: Template): Resources {
  return subtractResources(capacity, allocatable);
}
