import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { CONFIG_FILE } from '../blueprint/functions.ts';
import { zipFiles } from '../zip.ts';

/** The code of the four functions, each as `NAME/index.mjs`. */
export type Bundles = Record<string, Uint8Array>;

/** Zips the functions and the configuration. */
export async function writeArtifact(path: string, bundles: Bundles, configText: string): Promise<string> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, zipFiles({ ...bundles, [CONFIG_FILE]: Buffer.from(configText) }));
  return path;
}
