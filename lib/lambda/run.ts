import { encodeWork } from '../model/work.ts';
import { Fleet } from '../observe/fleet.ts';
import { Roster } from '../observe/roster.ts';
import type { Run } from '../run/run.ts';
import type { Invocation } from './invocation.ts';

const fleet = new Fleet();

/** A run whose later work goes to the work queue. */
export function runOf({ config, queues, signal, report }: Invocation, { apply }: { apply: boolean }): Run {
  return {
    roster: new Roster(config, fleet, signal),
    apply,
    isDeployed: true,
    now: Date.now,
    report,
    schedule: async ({ work, due, unchained }) => {
      if (!unchained) await queues.sendWork(encodeWork(work), due - Date.now());
    },
  };
}
