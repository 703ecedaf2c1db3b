import { defineConfig } from 'vitest/config';

// Apart from `npm test`, since it needs the history, builds a second checkout and waits on the real clock.
export default defineConfig({
  test: {
    include: ['test/upgrade/*.test.ts'],
    globalSetup: 'test/upgrade/release.ts',
    testTimeout: 600_000,
    hookTimeout: 180_000,
    maxConcurrency: 2,
    fileParallelism: false,
  },
});
