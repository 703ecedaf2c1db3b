import * as z from 'zod';
import { sumBy } from '../primitives/collections.ts';

const mapping = z.record(z.string(), z.unknown());
const layers = z.looseObject({ defaults: mapping, clusters: z.array(z.unknown()) });

/** The file's values with each cluster's keys merged over the defaults. What has the wrong shape is left to the schema. */
export function applyDefaults<File>(file: File): File {
  const { defaults, clusters } = layers.safeParse(file).data ?? {};
  if (!clusters) return file;
  return { ...file, clusters: clusters.map((own) => (isMapping(own) ? merge(defaults, own) : own)) };
}

/** How many values the defaults add to the file once every cluster has them. */
export function countInherited(file: unknown): number {
  const countValues = (value: unknown): number =>
    1 + (typeof value === 'object' && value !== null ? sumBy(Object.values(value), countValues) : 0);
  const { defaults, clusters = [] } = layers.safeParse(file).data ?? {};
  return countValues(defaults) * clusters.length;
}

/** Mappings are merged key by key. A list or a single value takes the place of the default. */
function merge(base: unknown, own: unknown): unknown {
  if (own === undefined) return base;
  if (base === undefined || !(isMapping(base) || isMapping(own))) return own;
  const [under, over] = [expandSwitch(base), expandSwitch(own)];
  if (!isMapping(under) || !isMapping(over)) return own;
  const [bases, owns] = [new Map(Object.entries(under)), new Map(Object.entries(over))];
  const keys = new Set([...bases.keys(), ...owns.keys()]);
  return Object.fromEntries([...keys].map((key) => [key, merge(bases.get(key), owns.get(key))]));
}

/** Beside a mapping, `true` and `false` are short for its `enabled`. */
function expandSwitch(value: unknown): unknown {
  return typeof value === 'boolean' ? { enabled: value } : value;
}

function isMapping(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
