import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { FUNCTION_NAMES } from '../../blueprint/functions.ts';
import type { Bundles } from '../artifact.ts';

/** The functions that the package came with. */
export async function readBundles(): Promise<Bundles> {
  const bundles: Bundles = {};
  for (const path of FUNCTION_NAMES.map((name) => `${name}/index.mjs`)) {
    // This file runs as dist/serverless/hub.cjs.
    bundles[path] = await readFile(join(import.meta.dirname, '..', 'functions', path));
  }
  return bundles;
}
