import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { install } from '@sinonjs/fake-timers';
import { QuickDice } from '../sandbox/dice.ts';

export const START = Date.parse('2027-03-01T12:00:00Z');

const { setImmediate } = globalThis;

/**
 * Runs a task with this process's clock and chance replaced. Time moves only when nothing is left to do, and then
 * straight to the next timer, so the seed fixes the order of everything.
 */
export async function runOnSimulatedClock<Result>(seed: number, task: () => Promise<Result>) {
  const dice = new QuickDice(`chance ${seed}`);
  const real = { random: Math.random, randomUUID: crypto.randomUUID };
  const clock = install({ now: START, toFake: ['Date', 'setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'] });
  const replaceChance = ({ random, randomUUID }) => {
    Math.random = random;
    crypto.randomUUID = randomUUID;
    syncBuiltinESMExports();
  };
  const pickDigit = () => dice.below(16).toString(16);
  replaceChance({
    random: () => dice.share(),
    randomUUID: () => 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, pickDigit),
  });

  let isOver = false;
  const result = task();
  const end = () => {
    isOver = true;
  };
  result.then(end, end);
  try {
    for (;;) {
      await new Promise((resolve) => setImmediate(resolve));
      if (isOver) return await result;
      if (clock.countTimers() === 0) throw new Error('The simulation waits for something that is not on its clock');
      clock.next();
    }
  } finally {
    clock.uninstall();
    replaceChance(real);
  }
}
