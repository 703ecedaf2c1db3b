import { createHash } from 'node:crypto';

const SIZES = [2, 4, 8, 16, 32, 48, 64, 96];
const GRAVITON_SIZES = SIZES.slice(0, -1);

/** Dollars an hour on demand for a `large` in us-east-1, and each size's vCPUs. A family's prices are linear in them. */
const FAMILIES: Record<string, [large: number, vcpus: number[]]> = {
  c5: [0.085, [2, 4, 8, 16, 36, 48, 72, 96]],
  c6g: [0.068, GRAVITON_SIZES],
  c6i: [0.085, [...SIZES, 128]],
  m4: [0.1, [2, 4, 8, 16, 40, 64]],
  m5: [0.096, SIZES],
  m6g: [0.077, GRAVITON_SIZES],
  m6i: [0.096, [...SIZES, 128]],
  r5: [0.126, SIZES],
  r6i: [0.126, [...SIZES, 128]],
  t3: [0.0832, [2, 4, 8]],
};
const OTHERS = { 't3.medium': 0.0416, 'g4dn.xlarge': 0.526, 'g5g.2xlarge': 0.556, 'm6i.metal': 6.144 };

const nameSize = (vcpus: number) => ({ 2: 'large', 4: 'xlarge' })[vcpus] ?? `${vcpus / 4}xlarge`;
const round = (price: number) => Number(price.toFixed(6));

export function listOnDemandPrices(): [type: string, price: number][] {
  const linear = Object.entries(FAMILIES).flatMap(([family, [large, sizes]]) =>
    sizes.map((vcpus): [string, number] => [`${family}.${nameSize(vcpus)}`, round((large * vcpus) / 2)]),
  );
  return [...linear, ...Object.entries(OTHERS)];
}

/** From 25% to 50% of the price on demand, and always the same for one type in one zone. */
export function inventSpotPrice(type: string, zone: string, onDemand: number) {
  const [share] = createHash('sha256').update(`${type} ${zone}`).digest();
  return round(onDemand * (0.25 + share / 1024));
}
