import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    maxWorkers: 3,
    // Less compiling for the bundles, and less garbage collection for Kubernetes. The benchmarks do without both.
    env: { NODE_COMPILE_CACHE: fileURLToPath(new URL('node_modules/.cache/compiled', import.meta.url)), GOGC: '400' },
    execArgv: ['--max-semi-space-size=64'],
    // Each worker starts one sandbox and keeps it from file to file.
    isolate: false,
    projects: [
      {
        extends: true,
        test: { name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 120_000, maxConcurrency: 2 },
      },
      { extends: true, test: { name: 'simulation', include: ['test/simulation/*.test.ts'], testTimeout: 3_600_000 } },
      {
        extends: true,
        test: {
          name: 'integration',
          include: ['test/integration/**/*.test.ts'],
          // These tests mostly wait for queue delays, so several run at once.
          maxConcurrency: 4,
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
});
