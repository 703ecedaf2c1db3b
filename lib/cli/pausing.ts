// What `pause`, `resume` and `wake` share: one write to each cluster, which the next step or pass heeds.

import pMap from 'p-map';
import type * as z from 'zod';
import { limitTime } from '../aws/account.ts';
import { readCallerArn } from '../aws/inspect.ts';
import type { Pause } from '../cluster/formats/pause.ts';
import { note } from '../config/periods.ts';
import { duration } from '../config/values.ts';
import type { Cluster } from '../controllers/client-cache.ts';
import { hasStatus } from '../kube/errors.ts';
import { hold } from '../planner/blocker.ts';
import { type Entry, toEntry, toPlan } from '../planner/plan.ts';
import { InputError } from '../primitives/errors.ts';
import { SECOND } from '../primitives/time.ts';
import { toFailureEntry } from '../report/entries.ts';
import { toPrintable } from '../text/printable.ts';
import { commonOptions, flag } from './options.ts';
import { printPlan } from './output.ts';
import { Session } from './session.ts';
import { showWhile } from './terminal.ts';

const CALLER_PATIENCE = 3 * SECOND;

export const fleetOptions = commonOptions.extend({ all: flag });
export const timedOptions = fleetOptions.extend({ for: duration.optional(), note: note.optional() });

export type PauseTerms = Pick<Pause, 'since' | 'until' | 'by' | 'note'>;

/** Who asks is the end of the caller's ARN, such as `Admin/kim`. A pause does not wait for STS to say so. */
export async function readTerms(session: Session, options: z.output<typeof timedOptions>): Promise<PauseTerms> {
  const aws = limitTime(session.run().registry.openHome(), CALLER_PATIENCE);
  const caller = await readCallerArn(aws, aws.options).catch(() => undefined);
  const since = Date.now();
  const by = caller?.replace(/^(?:[^:]*:){5}(?:(?:assumed-role|user)\/)?/, '');
  return { since, until: options.for && since + options.for, by, note: options.note };
}

/** One cluster that cannot be written to stops no other, and is named as not `done`. */
export async function writeToEach(
  options: z.output<typeof fleetOptions>,
  cluster: string | undefined,
  done: string,
  prepare: (session: Session) => Promise<(cluster: Cluster) => Promise<Entry[]>>,
): Promise<number> {
  if (options.all && (cluster ?? options.cluster) !== undefined)
    throw new InputError('Give either a cluster or --all.');
  const session = await Session.open({ ...options, cluster: cluster ?? options.cluster }, { apply: true });
  const clusters = options.all ? session.run().registry.listNamed() : [session.requireOneCluster()];
  const write = await prepare(session);
  const writing = pMap(clusters, (each) => write(each).catch((error: unknown) => [explainFailure(each, error)]), {
    concurrency: 50,
  });
  const entries = [...session.plan().entries, ...(await showWhile('Writing', writing)).flat()];
  if (entries.length > 0 && entries.every(({ reason }) => reason === 'pool-gone'))
    throw new InputError(entries.map(({ detail }) => detail).join('\n'));
  const exitCode = printPlan(toPlan(entries, []), options);
  const missed = entries.filter(({ status }) => status === 'failed').map((entry) => entry.cluster);
  if (missed.length > 0) console.error(toPrintable(`NOT ${done}: ${missed.join(', ')}`));
  return exitCode;
}

function explainFailure({ config: { id, mode } }: Cluster, error: unknown): Entry {
  return mode === 'observe' && hasStatus(error, 403)
    ? toEntry({ cluster: id }, hold('left-as-it-is', 'it observes, and may change nothing'), 'held')
    : toFailureEntry({ cluster: id }, error);
}
