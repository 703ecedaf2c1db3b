// A process that simulates the seeds that it is sent, one at a time.

import { enterAws } from '../sandbox/aws/moto.ts';
import { simulate } from './simulate.ts';

// No request leaves the process, and one that did would find nothing there.
enterAws('http://127.0.0.1:1');
// The SDK reads files on its first calls, which takes time that is not on the simulated clock.
const warmedUp = simulate(0, ['general']);

process.on('message', async ({ seed, work, wantsEvents }) => {
  await warmedUp;
  const failed = (error) => ({
    seed,
    kinds: [],
    digest: 'unknown',
    violations: [`it has thrown ${error.stack}`],
    events: [],
    counts: {},
  });
  const result = await simulate(seed, work).catch(failed);
  process.send({ ...result, events: wantsEvents || result.violations.length > 0 ? result.events : undefined });
});
