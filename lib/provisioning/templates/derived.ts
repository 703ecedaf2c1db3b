import type { Declared } from '../../cluster/group-tags.ts';
import { ANY_TYPE, type InstanceType, type Launch, listHardware } from '../../cluster/launch.ts';
import type { Taint } from '../../cluster/node.ts';
import type { Template } from '../../cluster/node-template.ts';
import { GIBIBYTE } from '../../cluster/quantity.ts';
import { pickLargest, pickSmallest, type Resources, subtractResources } from '../../cluster/resources.ts';
import { getLabel, type Labels, OLD_ZONE_LABEL, TYPE_LABEL, ZONE_LABEL } from '../../cluster/selector.ts';
import { computeReserved } from './reserved.ts';

/** The share of an instance's memory that the hypervisor and the kernel keep from the kubelet. */
const MEMORY_OVERHEAD = 0.075;

/** For sizes that nothing tells of: those of a c5.large. Burstable types aside, none has much less memory to a core. */
const MODEST_CPU = 2000;
const MODEST_MEMORY_PER_CORE = 2 * GIBIBYTE;

/** The kubelet's own default, which the Windows images keep. */
const WINDOWS_POD_LIMIT = 110;

const ZONE_LABELS = [ZONE_LABEL, OLD_ZONE_LABEL, 'topology.ebs.csi.aws.com/zone'];
export const TYPE_LABELS = [TYPE_LABEL, 'beta.kubernetes.io/instance-type'];

/** The next node of a pool that has never had one. Of a mixed group, only what every type offers is counted on. */
export function deriveTemplate(launch: Launch, declared: Declared, zones: string[]): Template {
  const nodes = launch.types.map((type) => deriveNode(type, launch, declared.resources));
  const region = /^[a-z]+(-[a-z]+)+-\d+/.exec(zones[0] ?? '')?.[0];
  return {
    labels: {
      ...(region && { 'topology.kubernetes.io/region': region, 'failure-domain.beta.kubernetes.io/region': region }),
      ...findSharedLabels(nodes.map(({ labels }) => labels)),
      ...launch.kubelet.labels,
      ...declared.labels,
    },
    zoneLabels: ZONE_LABELS,
    taints: mergeTaints(launch.kubelet.taints, declared.taints),
    capacity: pickSmallest(nodes.map(({ capacity }) => capacity)),
    allocatable: pickSmallest(nodes.map(({ allocatable }) => allocatable)),
    attachLimits: {},
  };
}

/** What one instance type comes to as a node. Tags state the machine's size, so reservations still come off. */
export function deriveNode(
  type: InstanceType,
  launch: Launch,
  tagged: Resources,
): Pick<Template, 'labels' | 'capacity' | 'allocatable'> {
  const { name, architecture = ANY_TYPE } = type;
  const { os, diskBytes } = launch;
  const { cpu = MODEST_CPU, memory = 0, ...devices } = listHardware(type, launch);
  const leastMemory = name === ANY_TYPE ? ((tagged.cpu ?? cpu) / 1000) * MODEST_MEMORY_PER_CORE : 0;
  const capacity: Resources = {
    cpu,
    memory: Math.floor(Math.max(memory, leastMemory) * (1 - MEMORY_OVERHEAD)),
    ...devices,
    'ephemeral-storage': diskBytes,
    pods: findMaxPods(type, launch),
    ...tagged,
  };
  return {
    labels: {
      ...Object.fromEntries(TYPE_LABELS.map((key) => [key, name])),
      'kubernetes.io/arch': architecture,
      'beta.kubernetes.io/arch': architecture,
      'kubernetes.io/os': os,
      'beta.kubernetes.io/os': os,
    },
    capacity,
    allocatable: pickLargest([subtractResources(capacity, computeReserved(capacity, type, launch)), {}]),
  };
}

function findMaxPods({ podLimit, hardware: { cpu = 0 } }: InstanceType, { kubelet, os, managedImage }: Launch): number {
  if (kubelet.maxPods !== undefined) return kubelet.maxPods;
  if (os === 'windows') return WINDOWS_POD_LIMIT;
  return managedImage ? Math.min(podLimit, cpu < 30_000 ? 110 : 250) : podLimit;
}

export function findSharedLabels([first = {}, ...others]: Labels[]): Labels {
  return Object.fromEntries(
    Object.entries(first).filter(
      ([key, value]) => value !== ANY_TYPE && others.every((labels) => getLabel(labels, key) === value),
    ),
  );
}

function mergeTaints(taints: Taint[], more: Taint[]): Taint[] {
  const isNew = ({ key, effect }: Taint): boolean => !taints.some((each) => each.key === key && each.effect === effect);
  return [...taints, ...more.filter(isNew)];
}
