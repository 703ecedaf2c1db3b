import * as z from 'zod';
import { fileSchema } from './schema.ts';

/** The file's shape, for editors and for suggestions. Rules that span several keys are not in it. */
export function buildJsonSchema(): z.core.JSONSchema.JSONSchema {
  return z.toJSONSchema(fileSchema, {
    io: 'input',
    target: 'draft-7',
    override: ({ jsonSchema: schema }) => {
      // `false` is short for `enabled: false`.
      if (schema.properties?.enabled) Object.assign(schema, { type: ['object', 'boolean'] });
    },
  });
}
