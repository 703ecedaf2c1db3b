import type * as z from 'zod';

/** What was handed in is wrong, so trying again cannot help. */
export class InputError extends Error {
  override readonly name: string = 'InputError';
}

/** It was stored by a later release, so it is not ours to mend or replace. */
export class NewerFormatError extends InputError {
  /** Without a member of its own, the compiler could not tell it from any other InputError. */
  readonly isNewer = true;
}

export function toMessage(error: unknown): string {
  // A connection that fails on every address arrives as an AggregateError with no message of its own.
  if (error instanceof AggregateError && !error.message) return toMessage(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The code that Node gives to a system error, such as ENOENT. */
export function findErrorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}

export function parseJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // It comes with text that is pasted from a web page or a chat, and looks like a space in the parser's message.
    const hint = text.includes('\u00a0')
      ? '. It has a no-break space (U+00A0), which JSON allows only in a string'
      : '';
    throw new InputError(`${what} is not JSON: ${toMessage(error)}${hint}`);
  }
}

/** Checks outside data against its schema, and names the first fields that are wrong. */
export function parseAs<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .slice(0, 3)
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message));
  throw new InputError(`${what} is malformed (${problems.join('; ')})`);
}

/** Reads one of Poolkeeper's stored formats, and tells a newer version from a damaged one. */
export function parseStored<Schema extends z.ZodType>(schema: Schema, text: string, what: string): z.output<Schema> {
  const value = parseJson(text, what);
  const version = typeof value === 'object' && value !== null && 'version' in value ? value.version : undefined;
  if (typeof version === 'number' && version > 1) {
    throw new NewerFormatError(`${what} has format version ${version}, and this Poolkeeper reads version 1`);
  }
  return parseAs(schema, value, what);
}

/** Reads a stored format, and returns the error for a text that cannot be read in place of throwing it. */
export function readStored<Schema extends z.ZodType>(
  schema: Schema,
  text: string,
  what: string,
): z.output<Schema> | InputError {
  try {
    return parseStored(schema, text, what);
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

/** For a reader to whom what cannot be read is as good as nothing. */
export function ignoreUnreadable<Value>(read: Value | InputError): Value | undefined {
  return read instanceof InputError ? undefined : read;
}

/** A value of the wrong shape counts as left out, so that it spoils none of those around it. */
export function makeLenient<Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> {
  return schema.optional().catch(undefined);
}
