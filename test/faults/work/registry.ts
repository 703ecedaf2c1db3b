import { QuickDice } from '../../sandbox/dice.ts';
import { burst } from './burst.ts';
import { decommission } from './decommission.ts';
import { doNotDisrupt } from './do-not-disrupt.ts';
import { flexible } from './flexible.ts';
import { general } from './general.ts';
import { hook, rebalance, spot } from './interruptions.ts';
import { repair } from './repair.ts';
import { roll } from './roll.ts';
import { sleep } from './sleep.ts';
import { storm } from './storm.ts';
import { zonalShift } from './zonal-shift.ts';

/** In the order in which they are set up, which decides where the first pods run. Every trial has `general`. */
export const WORK = {
  decommission,
  roll,
  general,
  flexible,
  repair,
  sleep,
  storm,
  spot,
  hook,
  rebalance,
  burst,
  zonalShift,
  doNotDisrupt,
};

export const ALL_WORK = Object.keys(WORK);

/** Every twentieth seed has all kinds. In the others a few meet, more often and with less in their way. */
export function pickWork(seed: number) {
  const dice = new QuickDice(`work ${seed}`);
  return ALL_WORK.filter(
    (name) => seed % 20 === 0 || name === 'general' || dice.chance(name === 'doNotDisrupt' ? 0.6 : 0.3),
  );
}
