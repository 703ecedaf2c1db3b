import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { BuildOptions, Plugin } from 'esbuild';
import { FUNCTION_NAMES } from './blueprint/functions.ts';

const PRELUDE = [
  "import { createRequire as bundleRequire } from 'node:module';",
  'const require = bundleRequire(import.meta.url);',
  // Node keeps quiet about what a dependency calls, but in a bundle it cannot tell one from our own code.
  'process.noDeprecation = true;',
];

/**
 * The SDK's schemas have keys such as `[_xN]`, which esbuild takes for side effects, and so it would keep 860 KB that
 * describe all of EC2. With the constants written out, it keeps the few commands that are used.
 */
const pruneSdkSchemas: Plugin = {
  name: 'prune-sdk-schemas',
  setup: ({ onLoad }) =>
    onLoad({ filter: /@aws-sdk.*schemas_0\.js$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      const constants = new Map(
        [...source.matchAll(/^const (_\w+) = ("\w+");$/gm)].map(([, name, text]) => [name, text]),
      );
      return { contents: source.replace(/\[(_\w+)\]:/g, (key, name) => `${constants.get(name) ?? key.slice(0, -1)}:`) };
    }),
};

const COMMON: BuildOptions = {
  absWorkingDir: fileURLToPath(new URL('..', import.meta.url)),
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  // The SDK's ES modules can be pruned to the few commands that are used, and its CommonJS cannot.
  mainFields: ['module', 'main'],
  plugins: [pruneSdkSchemas],
  logLevel: 'warning',
};

const PROGRAM: BuildOptions = {
  ...COMMON,
  format: 'esm',
  outExtension: { '.js': '.mjs' },
  // Names stay as they are, so that a stack trace can be read without a source map.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  alias: {
    // The Kubernetes client's node-fetch brings a URL parser for Nodes that lacked one, with 260 KB of tables.
    'whatwg-url': 'node:url',
    // cron-parser requires the build that we would not import, and both would be bundled.
    luxon: createRequire(import.meta.url).resolve('luxon'),
  },
  banner: { js: PRELUDE.join('\n') },
};

export const FUNCTION_BUNDLES: BuildOptions = {
  ...PROGRAM,
  // In this format Node's own modules are required. Importing node:http sets off its lazy getters, which load a whole HTTP client.
  format: 'iife',
  supported: { 'dynamic-import': false },
  globalName: 'bundle',
  footer: { js: 'export const { handler } = bundle;' },
  entryPoints: FUNCTION_NAMES.map((name) => ({ in: `functions/${name}.ts`, out: `functions/${name}/index` })),
};

export const CLI_BUNDLE: BuildOptions = {
  ...PROGRAM,
  entryPoints: [{ in: 'lib/cli/main.ts', out: 'cli/index' }],
  // So that only a command with a kubeconfig pays for loading what that needs.
  splitting: true,
  chunkNames: 'cli/[name]-[hash]',
};

export const SERVERLESS_BUNDLES: BuildOptions = {
  ...COMMON,
  entryPoints: ['hub', 'member'].map((name) => ({
    in: `infra/serverless/installed/${name}.cjs`,
    out: `serverless/${name}`,
  })),
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  define: { 'import.meta.dirname': '__dirname' },
};

export const CDK_BUNDLE: BuildOptions = {
  ...COMMON,
  entryPoints: [{ in: 'infra/cdk/index.ts', out: 'cdk/index' }],
  // Like aws-cdk-lib itself, so that every kind of CDK app can import it.
  format: 'cjs',
  external: ['aws-cdk-lib', 'constructs'],
  define: { 'import.meta.dirname': '__dirname' },
};
