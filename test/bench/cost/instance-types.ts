import { Dice } from '../../sandbox/dice.ts';

/** Cpu in millicores and memory in MiB. */
export interface Requests {
  cpu: number;
  memory: number;
}

export interface InstanceType {
  name: string;
  vcpu: number;
  /** In MiB, as EC2 advertises it. */
  memory: number;
  allocatable: Requests;
  maxPods: number;
  /** Dollars an hour on demand, for Linux in us-east-1. */
  price: number;
}

const FAMILIES = [
  { family: 'c6i', gibPerCpu: 2, pricePerCpu: 0.0425 },
  { family: 'm6i', gibPerCpu: 4, pricePerCpu: 0.048 },
  { family: 'r6i', gibPerCpu: 8, pricePerCpu: 0.063 },
];

const SIZES = [
  { size: 'large', vcpu: 2, interfaces: 3, addresses: 10 },
  { size: 'xlarge', vcpu: 4, interfaces: 4, addresses: 15 },
  { size: '2xlarge', vcpu: 8, interfaces: 4, addresses: 15 },
  { size: '4xlarge', vcpu: 16, interfaces: 8, addresses: 30 },
  { size: '8xlarge', vcpu: 32, interfaces: 8, addresses: 30 },
  { size: '12xlarge', vcpu: 48, interfaces: 8, addresses: 30 },
  { size: '16xlarge', vcpu: 64, interfaces: 15, addresses: 50 },
];

const VM_MEMORY_OVERHEAD = 0.075;
const EVICTION_THRESHOLD = 100;

/** As Karpenter has it: https://github.com/aws/karpenter-provider-aws/blob/main/pkg/providers/instancetype/types.go */
function toAllocatable(vcpu: number, memory: number, maxPods: number): Requests {
  const reservedCpu = 60 + 10 + 5 * Math.min(vcpu - 2, 2) + 2.5 * Math.max(vcpu - 4, 0);
  const reservedMemory = 255 + 11 * maxPods + EVICTION_THRESHOLD;
  return { cpu: vcpu * 1000 - reservedCpu, memory: memory - Math.ceil(memory * VM_MEMORY_OVERHEAD) - reservedMemory };
}

const toPrice = (dollars: number) => Number(dollars.toFixed(5));

export const INSTANCE_TYPES: InstanceType[] = FAMILIES.flatMap(({ family, gibPerCpu, pricePerCpu }) =>
  SIZES.map(({ size, vcpu, interfaces, addresses }) => {
    const [memory, maxPods] = [vcpu * gibPerCpu * 1024, interfaces * (addresses - 1) + 2];
    const allocatable = toAllocatable(vcpu, memory, maxPods);
    return { name: `${family}.${size}`, vcpu, memory, allocatable, maxPods, price: toPrice(vcpu * pricePerCpu) };
  }),
);

export const getInstanceType = (name: string) => INSTANCE_TYPES.find((type) => type.name === name);

/** Made up, and the same on every run: 50 to 75% below on demand, and other in each zone. */
export const getSpotPrice = ({ name, price }: InstanceType, zone: string) =>
  toPrice(price * (0.25 + 0.25 * new Dice(`${name} ${zone}`).share()));
