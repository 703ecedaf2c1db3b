import { defineConfig } from 'vitest/config';

// Apart from `npm test`, since the provider takes 1.4 GB and an apply takes minutes.
export default defineConfig({
  test: {
    include: ['test/terraform/*.test.ts'],
    testTimeout: 900_000,
    hookTimeout: 180_000,
    maxConcurrency: 3,
    fileParallelism: false,
  },
});
