import { createInterface } from 'node:readline';
import type { Plan } from '../planner/plan.ts';
import { toPrintable } from '../text/printable.ts';
import type { CommonOptions } from './options.ts';
import { printJson } from './output.ts';
import { renderPlan } from './render.ts';

/** Shows the plan and asks, on standard error. Anything but a yes is a no, and so is the end of the input. */
export async function agreesTo(plan: Plan, question: string, { output }: CommonOptions): Promise<boolean> {
  process.stderr.write(`${renderPlan(plan)}\n\n${toPrintable(question)} Type "yes" to go on: `);
  const lines = createInterface({ input: process.stdin });
  const { value = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!process.stdin.isTTY) process.stderr.write('\n');
  if (/^y(es)?$/i.test(value.trim())) return true;
  if (output === 'json') printJson(plan);
  console.error('Nothing was changed. --yes does it without asking.');
  return false;
}
