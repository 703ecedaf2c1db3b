import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { build } from 'esbuild';
import { CONFIG_FILE } from '../blueprint/functions.ts';
import { FUNCTION_BUNDLES } from '../bundle.ts';
import { zipFiles } from '../zip.ts';

/** Zips the four functions, built afresh so that what is deployed is never older than the source, and the configuration. */
export async function writeArtifact(path: string, configText: string): Promise<string> {
  const { outputFiles } = await build({ ...FUNCTION_BUNDLES, write: false });
  const bundles = outputFiles.map((file) => [`${basename(dirname(file.path))}/index.mjs`, file.contents]);
  const files = { ...Object.fromEntries(bundles), [CONFIG_FILE]: Buffer.from(configText) };
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, zipFiles(files));
  return path;
}
