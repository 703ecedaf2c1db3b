import * as z from 'zod';
import { previewPass } from '../../decide/drain/preview.ts';
import { previewScaling } from '../../decide/scale/scale.ts';
import { previewWorkloads } from '../../decide/signals/workloads.ts';
import { planOf } from '../../model/plan.ts';
import { takePasses } from '../../run/pass.ts';
import { commonOptions } from '../options.ts';
import { printPlan } from '../output.ts';
import { loadSnapshot } from '../selection.ts';
import { Session } from '../session.ts';

export const planOptions = commonOptions.extend({ snapshot: z.string().optional() });

export async function plan(options: z.output<typeof planOptions>): Promise<number> {
  if (options.snapshot !== undefined) {
    const { snapshot, cluster } = await loadSnapshot(options.snapshot, options);
    const entries = [previewPass, previewScaling, previewWorkloads].flatMap((preview) =>
      preview(snapshot, cluster, snapshot.takenAt),
    );
    return printPlan(planOf(entries, [cluster]), options);
  }
  const session = await Session.open(options, { apply: false });
  await takePasses(session.run());
  return printPlan(session.plan(), options);
}
