import type * as z from 'zod';
import { duration } from '../../config/values.ts';
import { reconcileClusters } from '../../controllers/pass.ts';
import { commonOptions } from '../options.ts';
import { printOutcome } from '../output.ts';
import { Session } from '../session.ts';
import { showWhile } from '../terminal.ts';

export const applyOptions = commonOptions.extend({ timeout: duration });

export async function apply(options: z.output<typeof applyOptions>): Promise<number> {
  const session = await Session.open(options, { apply: true });
  await showWhile('Taking a pass', reconcileClusters(session.run()));
  await session.follow(options.timeout);
  return printOutcome(session.plan(), options);
}
