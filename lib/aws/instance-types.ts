import { type EC2Client, type InstanceTypeInfo, paginateDescribeInstanceTypes } from '@aws-sdk/client-ec2';
import type { InstanceType } from '../cluster/launch.ts';
import { MEBIBYTE } from '../cluster/quantity.ts';
import { sumResources } from '../cluster/resources.ts';
import { toChunks } from '../primitives/collections.ts';
import type { Aws } from './account.ts';
import { collectPages } from './call.ts';

const MAX_FILTER_VALUES = 100;
const GPU_RESOURCES: Record<string, string> = {
  nvidia: 'nvidia.com/gpu',
  amd: 'amd.com/gpu',
  habana: 'habana.ai/gaudi',
};

/** A type never changes, so what EC2 has said is kept for as long as its client is. */
const catalogues = new WeakMap<EC2Client, Map<string, InstanceType>>();

/** The named types that EC2 offers here. It asks by filter, because one unknown name in a list fails the whole call. */
export async function describeInstanceTypes({ ec2, options }: Aws, names: string[]): Promise<InstanceType[]> {
  const known = catalogues.get(ec2) ?? new Map<string, InstanceType>();
  catalogues.set(ec2, known);
  for (const Values of toChunks(
    names.filter((name) => !known.has(name)),
    MAX_FILTER_VALUES,
  )) {
    const paginator = paginateDescribeInstanceTypes(
      { client: ec2 },
      { Filters: [{ Name: 'instance-type', Values }] },
      options,
    );
    for (const { InstanceTypes = [] } of await collectPages('ec2:DescribeInstanceTypes', paginator)) {
      for (const type of InstanceTypes.map(toInstanceType)) known.set(type.name, type);
    }
  }
  return names.flatMap((name) => known.get(name) ?? []);
}

function toInstanceType(info: InstanceTypeInfo): InstanceType {
  const { VCpuInfo, MemoryInfo, GpuInfo, NeuronInfo, InferenceAcceleratorInfo, NetworkInfo = {} } = info;
  const gpus = (GpuInfo?.Gpus ?? []).flatMap(({ Manufacturer = '', Count }) => {
    const resource = GPU_RESOURCES[Manufacturer.toLowerCase()];
    // An instance with a part of a GPU has a count of 0, and its node offers one.
    return resource ? [{ [resource]: Count || 1 }] : [];
  });
  const neurons = (NeuronInfo?.NeuronDevices ?? InferenceAcceleratorInfo?.Accelerators ?? []).map(({ Count = 1 }) => ({
    'aws.amazon.com/neuron': Count,
  }));
  // The VPC CNI uses only the default network card, and each interface keeps one address for itself.
  const card = NetworkInfo.NetworkCards?.[NetworkInfo.DefaultNetworkCardIndex ?? 0] ?? NetworkInfo;
  const addresses = (card.MaximumNetworkInterfaces ?? 0) * ((NetworkInfo.Ipv4AddressesPerInterface ?? 1) - 1);
  return {
    name: info.InstanceType ?? '',
    architecture: info.ProcessorInfo?.SupportedArchitectures?.includes('arm64') ? 'arm64' : 'amd64',
    hardware: sumResources([
      { cpu: 1000 * (VCpuInfo?.DefaultVCpus ?? 0), memory: MEBIBYTE * (MemoryInfo?.SizeInMiB ?? 0) },
      ...gpus,
      ...neurons,
    ]),
    // aws-node and kube-proxy use the node's own address.
    podLimit: addresses + 2,
  };
}
