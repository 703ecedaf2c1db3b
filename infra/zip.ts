import { zipSync } from 'fflate';

/** A package for Lambda. The same files give the same bytes, so unchanged code is not deployed again. */
export function zipFiles(files: Record<string, Uint8Array>, comment?: string): Uint8Array {
  // A zip holds local time, so this date is the same in every zone. Lambda has to be allowed to read the files.
  return zipSync(files, { mtime: new Date(2000, 0, 1), os: 3, attrs: 0o100644 * 2 ** 16, comment });
}
