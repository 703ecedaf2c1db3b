import type { Declared } from '../../cluster/group-tags.ts';
import { ANY_TYPE, type InstanceType, type Launch } from '../../cluster/launch.ts';
import type { Taint } from '../../cluster/node.ts';
import type { Template } from '../../cluster/node-template.ts';
import { GIBIBYTE, MEBIBYTE } from '../../cluster/quantity.ts';
import { pickSmallest, type Resources, subtractResources, sumResources } from '../../cluster/resources.ts';
import { getLabel, type Labels, OLD_ZONE_LABEL, ZONE_LABEL } from '../../cluster/selector.ts';

// What the EKS images reserve: https://github.com/awslabs/amazon-eks-ami/blob/main/nodeadm/internal/kubelet/config.go

/** The share of an instance's memory that the hypervisor and the kernel keep from the kubelet. */
const MEMORY_OVERHEAD = 0.075;
/** The kubelet's thresholds for evicting pods, which it takes off what is allocatable. */
const EVICTION_MEMORY = 100 * MEBIBYTE;
const EVICTION_DISK_SHARE = 0.1;
/** The EKS images reserve these shares of the first, second, third and fourth core, and the last of all others. */
const RESERVED_PER_CORE = [60, 10, 5, 5];
const RESERVED_PER_FURTHER_CORE = 2.5;

const ZONE_LABELS = [ZONE_LABEL, OLD_ZONE_LABEL, 'topology.ebs.csi.aws.com/zone'];
const TYPE_LABELS = ['node.kubernetes.io/instance-type', 'beta.kubernetes.io/instance-type'];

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
  { os, diskBytes, managedImage, kubelet }: Launch,
  tagged: Resources,
): Pick<Template, 'labels' | 'capacity' | 'allocatable'> {
  const { cpu = 0, memory = 0 } = type.hardware;
  const managedLimit = cpu < 30_000 ? 110 : 250;
  const capacity: Resources = {
    ...type.hardware,
    memory: Math.floor(memory * (1 - MEMORY_OVERHEAD)),
    'ephemeral-storage': diskBytes,
    pods: kubelet.maxPods ?? (managedImage ? Math.min(type.podLimit, managedLimit) : type.podLimit),
    ...tagged,
  };
  const kubeReserved = {
    cpu: computeReservedCpu(cpu / 1000),
    memory: (255 + 11 * (capacity.pods ?? 0)) * MEBIBYTE,
    'ephemeral-storage': GIBIBYTE,
    ...kubelet.kubeReserved,
  };
  const eviction = {
    memory: EVICTION_MEMORY,
    'ephemeral-storage': Math.ceil((capacity['ephemeral-storage'] ?? 0) * EVICTION_DISK_SHARE),
  };
  return {
    labels: {
      ...Object.fromEntries(TYPE_LABELS.map((key) => [key, type.name])),
      'kubernetes.io/arch': type.architecture,
      'beta.kubernetes.io/arch': type.architecture,
      'kubernetes.io/os': os,
      'beta.kubernetes.io/os': os,
    },
    capacity,
    allocatable: subtractResources(capacity, sumResources([kubeReserved, kubelet.systemReserved, eviction])),
  };
}

function computeReservedCpu(cores: number): number {
  const first = RESERVED_PER_CORE.slice(0, cores).reduce((sum, share) => sum + share, 0);
  return Math.floor(first + Math.max(0, cores - RESERVED_PER_CORE.length) * RESERVED_PER_FURTHER_CORE);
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
