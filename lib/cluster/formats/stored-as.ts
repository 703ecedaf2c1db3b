import * as z from 'zod';

type KeyOfAny<Union> = Union extends unknown ? keyof Union : never;

/** An object of which some keys are stored under other names, which were released and so have to stay. */
export function storeAs<Schema extends z.ZodType>(
  schema: Schema,
  storedNames: Partial<Record<KeyOfAny<z.output<Schema>>, string>>,
): z.ZodType<z.output<Schema>> {
  const names = Object.entries<string | undefined>(storedNames).map(([key, stored = key]) => [key, stored] as const);
  const [toStored, fromStored] = [new Map(names), new Map(names.map(([key, stored]) => [stored, key]))];
  const renaming = z.codec(z.unknown(), z.unknown(), {
    decode: (value) => renameKeys(value, fromStored),
    encode: (value) => renameKeys(value, toStored),
  });
  return renaming.pipe(schema);
}

function renameKeys(value: unknown, names: ReadonlyMap<string, string>): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [names.get(key) ?? key, each]));
}
