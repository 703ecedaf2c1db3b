import { fileURLToPath } from 'node:url';
import type { BuildOptions } from 'esbuild';
import { FUNCTION_NAMES } from './blueprint/functions.ts';

const PRELUDE = [
  "import { createRequire as bundleRequire } from 'node:module';",
  'const require = bundleRequire(import.meta.url);',
  // Node keeps quiet about node-fetch's use of url.parse while it is in node_modules, but not once it is bundled.
  'process.noDeprecation = true;',
];

export const COMMON: BuildOptions = {
  absWorkingDir: fileURLToPath(new URL('..', import.meta.url)),
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  // The SDK's ES modules can be pruned to the few commands that are used, and its CommonJS cannot.
  mainFields: ['module', 'main'],
  logLevel: 'warning',
};

export const PROGRAM: BuildOptions = {
  ...COMMON,
  format: 'esm',
  outExtension: { '.js': '.mjs' },
  // node-fetch only falls back to this large polyfill where there is no URL class.
  alias: { 'whatwg-url': 'node:url' },
  // Names stay as they are, so that a stack trace can be read without a source map.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  banner: { js: PRELUDE.join('\n') },
};

export const FUNCTION_BUNDLES: BuildOptions = {
  ...PROGRAM,
  entryPoints: FUNCTION_NAMES.map((name) => ({ in: `functions/${name}.ts`, out: `functions/${name}/index` })),
};
