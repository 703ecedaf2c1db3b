import { basename, dirname } from 'node:path';
import { build } from 'esbuild';
import { FUNCTION_BUNDLES } from '../bundle.ts';
import type { Bundles } from './artifact.ts';

/** Builds the functions afresh, so that what a clone deploys is never older than its source. */
export async function buildBundles(): Promise<Bundles> {
  const { outputFiles } = await build({ ...FUNCTION_BUNDLES, write: false });
  return Object.fromEntries(outputFiles.map((file) => [`${basename(dirname(file.path))}/index.mjs`, file.contents]));
}
