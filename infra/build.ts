import { chmod, rm } from 'node:fs/promises';
import { build } from 'esbuild';

const FUNCTIONS = ['interruption', 'schedule', 'reconcile', 'replay'];

const PRELUDE = [
  "import { createRequire as bundleRequire } from 'node:module';",
  'const require = bundleRequire(import.meta.url);',
  // Node keeps quiet about node-fetch's use of url.parse while it is in node_modules, but not once it is bundled.
  'process.noDeprecation = true;',
];

await rm('dist', { recursive: true, force: true });
await build({
  entryPoints: [
    ...FUNCTIONS.map((name) => ({ in: `functions/${name}.ts`, out: `functions/${name}/index` })),
    { in: 'lib/cli/main.ts', out: 'cli/index' },
  ],
  outdir: 'dist',
  outExtension: { '.js': '.mjs' },
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // The SDK's ES modules can be pruned to the few commands that are used, and its CommonJS cannot.
  mainFields: ['module', 'main'],
  // node-fetch only falls back to this large polyfill where there is no URL class.
  alias: { 'whatwg-url': 'node:url' },
  // Names stay as they are, so that a stack trace can be read without a source map.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  banner: {
    js: PRELUDE.join('\n'),
  },
  logLevel: 'warning',
});
await chmod('dist/cli/index.mjs', 0o755);
