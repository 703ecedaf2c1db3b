import { defineConfig } from 'vitest/config';

// Apart from `npm test`, since it installs CDK and osls twice, and a git URL installs all that the build needs.
export default defineConfig({
  test: {
    include: ['test/installed/*.test.ts'],
    testTimeout: 900_000,
    hookTimeout: 180_000,
  },
});
