import * as z from 'zod';
import { previewPass } from '../../decide/drain/preview.ts';
import { planOf } from '../../model/plan.ts';
import { takePasses } from '../../run/pass.ts';
import { commonOptions, loadSnapshot, selectedConfig } from '../options.ts';
import { printPlan } from '../output.ts';
import { Session } from '../session.ts';

export const planOptions = commonOptions.extend({ snapshot: z.string().optional() });

export async function plan(options: z.output<typeof planOptions>): Promise<number> {
  const config = await selectedConfig(options);
  if (options.snapshot !== undefined) {
    const { snapshot, cluster } = await loadSnapshot(options.snapshot, config);
    return printPlan(planOf(previewPass(snapshot, cluster, snapshot.takenAt), [cluster]), options);
  }
  const session = new Session(config, false);
  await takePasses(session.run());
  return printPlan(session.plan(), options);
}
