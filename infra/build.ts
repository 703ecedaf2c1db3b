import { execFileSync } from 'node:child_process';
import { chmod, readFile, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';
import { buildJsonSchema } from '../lib/config/json-schema.ts';
import { CDK_BUNDLE, CLI_BUNDLE, FUNCTION_BUNDLES, SERVERLESS_BUNDLES } from './bundle.ts';

await rm('dist', { recursive: true, force: true });
await build(FUNCTION_BUNDLES);
await build(CLI_BUNDLE);
await chmod('dist/cli/index.mjs', 0o755);
await writeFile('dist/poolkeeper.schema.json', `${JSON.stringify(buildJsonSchema(), undefined, 2)}\n`);

await build(SERVERLESS_BUNDLES);
// The user of an installed package copies these beside their configuration.
for (const name of ['serverless.yml', 'serverless.member.yml']) {
  const text = await readFile(name, 'utf8');
  const installed = text.replaceAll('./infra/serverless/', './node_modules/poolkeeper/dist/serverless/');
  await writeFile(`dist/serverless/${name}`, installed);
}

await build(CDK_BUNDLE);
await writeFile('dist/cdk/package.json', '{ "type": "commonjs" }\n');
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--project', 'infra/cdk'], { stdio: 'inherit' });
