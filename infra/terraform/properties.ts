import * as z from 'zod';
import type { PlainResource } from '../blueprint/provision.ts';

/** A resource's properties. The schemas are strict, so what the blueprint gains and they lack cannot be lost unseen. */
export function readProperties<Schema extends z.ZodType>(
  schema: Schema,
  { id, Properties }: Omit<PlainResource, 'Type'>,
): z.output<Schema> {
  const parsed = schema.safeParse(Properties);
  if (parsed.success) return parsed.data;
  throw new Error(`${id} has no translation to Terraform: ${z.prettifyError(parsed.error).replace(/\s+/g, ' ')}`);
}

export function requireTypes(resources: PlainResource[], types: string[]): void {
  const unknown = resources.find(({ Type }) => !types.includes(Type));
  if (unknown) throw new Error(`${unknown.id} has no translation to Terraform: its type is ${unknown.Type}.`);
}
