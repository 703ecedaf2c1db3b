const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const BINARY_PREFIXES = 'KMGTPE';
const EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

export const MEBIBYTE = 2 ** 20;
export const GIBIBYTE = 2 ** 30;

/**
 * A Kubernetes quantity in the units that the scheduler counts in, rounded up as it does: thousandths of a core for
 * cpu, and whole ones for all else. Undefined if the text is no quantity.
 * https://kubernetes.io/docs/reference/kubernetes-api/common-definitions/quantity/
 */
export function parseQuantity(resource: string, text: string): number | undefined {
  const [, digits, binary, decimal = '', exponent] = QUANTITY.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const power = Number(exponent ?? EXPONENTS[decimal] ?? 0) + (resource === 'cpu' ? 3 : 0);
  // Shifted as text, since 1.1 * 1000 is a little more than 1100.
  const amount = Number(`${digits}e${power}`) * (binary ? 1024 ** (BINARY_PREFIXES.indexOf(binary) + 1) : 1);
  return Number.isFinite(amount) ? Math.ceil(amount) : undefined;
}
