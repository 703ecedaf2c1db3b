import { createReadStream, readFileSync, statSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { findErrorCode, InputError, toMessage } from '../primitives/errors.ts';

export const MIB = 1024 * 1024;

const PLAIN_CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

/** Reads a file, or standard input for `-`, as UTF-8 or as its byte order mark says. It stops once past the limit. */
export async function readText(path: string, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      const bytes = Buffer.from(chunk);
      size += bytes.length;
      checkSize(size, maxBytes);
      chunks.push(bytes);
    }
  } catch (error) {
    throw toReadError(path, error);
  }
  return legacyHookDecode(Buffer.concat(chunks));
}

/** For a construct, which cannot wait. */
export function readTextSync(path: string, maxBytes: number): string {
  try {
    checkSize(statSync(path).size, maxBytes);
    return legacyHookDecode(readFileSync(path));
  } catch (error) {
    throw toReadError(path, error);
  }
}

function checkSize(size: number, maxBytes: number): void {
  if (size > maxBytes) throw new Error(`it is larger than the limit of ${maxBytes / MIB} MiB`);
}

function toReadError(path: string, error: unknown): InputError {
  const code = findErrorCode(error) ?? '';
  return new InputError(`Cannot read ${path}: ${PLAIN_CAUSES[code] ?? toMessage(error)}.`);
}
