import * as z from 'zod';
import { reconcileClusters } from '../../controllers/pass.ts';
import { eventTime } from '../../interruption/events/fields.ts';
import { toPlan } from '../../planner/plan.ts';
import { previewAll } from '../../planner/preview.ts';
import { InputError } from '../../primitives/errors.ts';
import { commonOptions } from '../options.ts';
import { printPlan } from '../output.ts';
import { loadSnapshot } from '../selection.ts';
import { Session } from '../session.ts';
import { showWhile } from '../terminal.ts';

export const planOptions = commonOptions.extend({ snapshot: z.string().optional(), at: eventTime.optional() });
export type PlanOptions = z.output<typeof planOptions>;

export async function plan(options: PlanOptions): Promise<number> {
  if (options.snapshot !== undefined) {
    const { snapshot, cluster } = await loadSnapshot(options.snapshot, options);
    const entries = previewAll(snapshot, cluster, options.at ?? snapshot.takenAt);
    return printPlan(toPlan(entries, [cluster], snapshot.scalingData?.prices?.currency), options);
  }
  refuseLiveTime(options);
  const session = await Session.open(options, { apply: false });
  await showWhile('Reading', reconcileClusters(session.run()));
  return printPlan(session.plan(), options);
}

export function refuseLiveTime({ at }: PlanOptions): void {
  if (at !== undefined) throw new InputError('--at needs --snapshot: a live cluster can be read only as it is now.');
}
