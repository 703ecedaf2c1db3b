import { execFileSync } from 'node:child_process';
import { chmod, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';
import { buildJsonSchema } from '../lib/config/json-schema.ts';
import { COMMON, FUNCTION_BUNDLES, PROGRAM } from './bundle.ts';

await rm('dist', { recursive: true, force: true });
await build(FUNCTION_BUNDLES);
// Split, so that only a command with a kubeconfig pays for loading what that needs.
await build({
  ...PROGRAM,
  entryPoints: [{ in: 'lib/cli/main.ts', out: 'cli/index' }],
  splitting: true,
  chunkNames: 'cli/[name]-[hash]',
});
await chmod('dist/cli/index.mjs', 0o755);
await writeFile('dist/poolkeeper.schema.json', `${JSON.stringify(buildJsonSchema(), undefined, 2)}\n`);

// CommonJS, like aws-cdk-lib itself, so that every kind of CDK app can import it.
await build({
  ...COMMON,
  entryPoints: [{ in: 'infra/cdk/index.ts', out: 'cdk/index' }],
  format: 'cjs',
  external: ['aws-cdk-lib', 'constructs'],
  define: { 'import.meta.dirname': '__dirname' },
});
await writeFile('dist/cdk/package.json', '{ "type": "commonjs" }\n');
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--project', 'infra/cdk'], { stdio: 'inherit' });
