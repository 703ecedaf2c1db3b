import { closest } from 'fastest-levenshtein';
import * as z from 'zod';
import { stageName } from '../../../infra/blueprint/names.ts';
import { loadConfig } from '../../config/load.ts';
import { isCalled } from '../../history/filter.ts';
import { REASONS } from '../../planner/reasons.ts';
import { DAY } from '../../primitives/time.ts';
import { openUserClients } from '../clients.ts';
import { pastTime } from '../history/options.ts';
import { readHistory } from '../history/read.ts';
import { renderHistory } from '../history/render.ts';
import { commonOptions } from '../options.ts';
import { printJson } from '../output.ts';

const LIMIT_RULE = { error: 'must be a whole number from 1' };
const name = z.string().min(1, { error: 'must not be empty' }).optional();

const reason = z.string().refine((word) => Object.hasOwn(REASONS, word), {
  error: ({ input }) =>
    `must be one of those in docs/output.md. The nearest is "${closest(String(input).slice(0, 100), Object.keys(REASONS))}"`,
});

export const historyOptions = commonOptions.extend({
  since: pastTime.optional(),
  until: pastTime.optional(),
  cluster: name,
  pool: name,
  node: name,
  pod: name,
  reason: reason.optional(),
  limit: z.coerce.number(LIMIT_RULE).int(LIMIT_RULE).min(1, LIMIT_RULE),
  stage: stageName.optional(),
});

export async function showHistory(options: z.output<typeof historyOptions>): Promise<number> {
  const config = await loadConfig(options.config);
  await openUserClients(config);
  const { until = Date.now(), since = Math.min(until, Date.now()) - DAY } = options;
  const history = await readHistory(config, { ...options, since, until });
  // A cluster that has left the configuration may still be asked about, so a wrong name is no error.
  const { cluster } = options;
  if (cluster && history.entries.length === 0 && !config.clusters.some(({ id }) => isCalled(id, cluster)))
    history.notes.push(`The configuration names no cluster "${cluster}".`);

  if (options.output === 'json') printJson(history);
  else console.log(renderHistory(history));
  return history.unreachable.length > 0 ? 1 : 0;
}
