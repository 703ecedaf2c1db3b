import { createReadStream } from 'node:fs';
import { InputError, messageOf } from '../model/errors.ts';
import { decodeText } from './decode.ts';

export const MIB = 1024 * 1024;

const PLAIN_CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

/** Reads a file, or standard input for `-`, and stops as soon as it is past the limit. */
export async function readText(path: string, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      const bytes = Buffer.from(chunk);
      size += bytes.length;
      if (size > maxBytes) throw new Error(`it is larger than the limit of ${maxBytes / MIB} MiB`);
      chunks.push(bytes);
    }
  } catch (error) {
    const code = error instanceof Error && 'code' in error ? String(error.code) : '';
    throw new InputError(`Cannot read ${path}: ${PLAIN_CAUSES[code] ?? messageOf(error)}.`);
  }
  return decodeText(Buffer.concat(chunks));
}
