import { type InstanceTypeInfo, paginateDescribeInstanceTypes } from '@aws-sdk/client-ec2';
import { computePodLimit, type InstanceType } from '../cluster/launch.ts';
import { MEBIBYTE } from '../cluster/quantity.ts';
import { AMD_GPU, GAUDI, NEURON, NEURON_CORE, NVIDIA_GPU, sumResources } from '../cluster/resources.ts';
import { listDistinct, toChunks } from '../primitives/collections.ts';
import type { Aws } from './account.ts';
import { collectPages } from './call.ts';
import { LastingFacts } from './lasting-facts.ts';

const MAX_FILTER_VALUES = 100;
const PAGE_SIZE = 100;
const GPU_RESOURCES: Record<string, string> = { nvidia: NVIDIA_GPU, amd: AMD_GPU, habana: GAUDI };

const byName = new LastingFacts<InstanceType>();
const byPatterns = new LastingFacts<InstanceType[]>();

/** The named types that EC2 offers here. */
export async function describeInstanceTypes(aws: Aws, names: string[]): Promise<InstanceType[]> {
  const load = async (unknown: string[]): Promise<Map<string, InstanceType>> =>
    new Map((await queryTypes(aws, unknown)).map((type) => [type.name, type]));
  return listDistinct(await byName.find(aws, listDistinct(names), load));
}

/** Those whose names match one of some patterns, such as `g5.*`. */
export async function matchInstanceTypes(aws: Aws, patterns: string[]): Promise<InstanceType[]> {
  const key = patterns.join();
  const [types = []] = await byPatterns.find(aws, [key], async () => new Map([[key, await queryTypes(aws, patterns)]]));
  return types;
}

/** It asks by filter, because one unknown name in a list fails the whole call. */
async function queryTypes({ ec2, options }: Aws, names: string[]): Promise<InstanceType[]> {
  const types: InstanceType[] = [];
  for (const Values of toChunks(names, MAX_FILTER_VALUES)) {
    const input = { Filters: [{ Name: 'instance-type', Values }] };
    const paginator = paginateDescribeInstanceTypes({ client: ec2, pageSize: PAGE_SIZE }, input, options);
    for (const { InstanceTypes = [] } of await collectPages('ec2:DescribeInstanceTypes', paginator))
      types.push(...InstanceTypes.map(toInstanceType));
  }
  return types;
}

function toInstanceType(info: InstanceTypeInfo): InstanceType {
  const { VCpuInfo, MemoryInfo, GpuInfo, NeuronInfo, NetworkInfo = {} } = info;
  const gpus = (GpuInfo?.Gpus ?? []).flatMap(({ Manufacturer = '', Count }) => {
    const resource = GPU_RESOURCES[Manufacturer.toLowerCase()];
    // An instance with a part of a GPU has a count of 0, and its node offers one.
    return resource ? [{ [resource]: Count || 1 }] : [];
  });
  const neurons = (NeuronInfo?.NeuronDevices ?? []).map(({ Count = 1, CoreInfo }) => ({
    [NEURON]: Count,
    [NEURON_CORE]: Count * (CoreInfo?.Count ?? 1),
  }));
  // The VPC CNI uses only the default network card.
  const card = NetworkInfo.NetworkCards?.[NetworkInfo.DefaultNetworkCardIndex ?? 0] ?? NetworkInfo;
  const network = {
    interfaces: card.MaximumNetworkInterfaces ?? 0,
    addresses: NetworkInfo.Ipv4AddressesPerInterface ?? 1,
  };
  const isArm = info.ProcessorInfo?.SupportedArchitectures?.some((each) => each.startsWith('arm64'));
  return {
    name: info.InstanceType ?? '',
    architecture: isArm ? 'arm64' : 'amd64',
    hardware: sumResources([
      { cpu: 1000 * (VCpuInfo?.DefaultVCpus ?? 0), memory: MEBIBYTE * (MemoryInfo?.SizeInMiB ?? 0) },
      ...gpus,
      ...neurons,
    ]),
    podLimit: computePodLimit(network),
    network,
  };
}
