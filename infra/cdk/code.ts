import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { CONFIG_FILE, type FunctionName } from '../blueprint/functions.ts';

let scratch: string | undefined;

/** A prebuilt bundle with the configuration beside it. */
export function packageCode(name: FunctionName, configText: string): lambda.Code {
  const folder = mkdtempSync(join(makeScratchFolder(), name));
  // This file runs as dist/cdk/index.js.
  copyFileSync(join(import.meta.dirname, '..', 'functions', name, 'index.mjs'), join(folder, 'index.mjs'));
  writeFileSync(join(folder, CONFIG_FILE), configText);
  return lambda.Code.fromAsset(folder);
}

/** CDK copies an asset into its own output, so these are not needed once the app has run. */
function makeScratchFolder(): string {
  if (scratch === undefined) {
    const folder = mkdtempSync(join(tmpdir(), 'poolkeeper-cdk-'));
    process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
    scratch = folder;
  }
  return scratch;
}
