import pMap from 'p-map';
import * as z from 'zod';
import { deriveNames } from '../../../infra/blueprint/names.ts';
import { type DeadLetter, DeadLetters } from '../../aws/dead-letters.ts';
import { duration } from '../../config/values.ts';
import { compareBy } from '../../primitives/collections.ts';
import { toMessage } from '../../primitives/errors.ts';
import { formatTime, MINUTE } from '../../primitives/time.ts';
import { shorten } from '../../text/printable.ts';
import { commonOptions, flag } from '../options.ts';
import { printJson } from '../output.ts';
import { renderEntries } from '../render.ts';
import { type Rerun, rerun, summarizeLetter } from '../rerun.ts';
import { Session } from '../session.ts';
import { renderParagraph, renderSection, showWhile } from '../terminal.ts';

const LIMIT_RULE = { error: 'must be a whole number from 1 to 10000' };
const text = z.string().optional();

export const redriveOptions = commonOptions.extend({
  apply: flag,
  force: flag,
  timeout: duration,
  stage: text,
  deadLetterQueue: text,
  id: z.array(z.string()).optional(),
  cause: text,
  match: text,
  since: duration.optional(),
  limit: z.coerce.number(LIMIT_RULE).int(LIMIT_RULE).min(1, LIMIT_RULE).max(10_000, LIMIT_RULE),
});
type Options = z.output<typeof redriveOptions>;

interface Report extends Omit<DeadLetter, 'receipt' | 'sentAt'> {
  sentAt: string;
  about: string;
  status: 'listed' | 'redriven' | 'kept';
  /** Why it was kept. */
  detail?: string | undefined;
}

export async function redrive(options: Options): Promise<number> {
  const session = await Session.open(options, options);
  const isNamed = options.stage !== undefined || options.deadLetterQueue !== undefined;
  const given = isNamed ? undefined : process.env.POOLKEEPER_DEAD_LETTER_QUEUE_URL;
  const queue = await DeadLetters.open(given || deriveNames(session.config, options).deadLetterQueue);
  const hidden = new Map<string, DeadLetter>();
  const putBack = (letters: DeadLetter[]): Promise<unknown> =>
    pMap(letters, (letter) => (hidden.delete(letter.id) ? queue.putBack(letter) : undefined), {
      concurrency: 10,
      stopOnError: false,
    });
  process.once('SIGINT', () => putBack([...hidden.values()]).finally(() => process.exit(130)));

  let reports: Report[];
  try {
    await showWhile('Reading the dead letters', takeAll(queue, hidden, options));
    if (hidden.size >= options.limit) console.error(`Only the first ${options.limit} were read. --limit reads more.`);
    const chosen = [...hidden.values()]
      .filter((letter) => isChosen(letter, options))
      .sort(compareBy(({ sentAt }) => sentAt));
    await putBack([...hidden.values()].filter((letter) => !chosen.includes(letter)));
    const reruns = options.apply ? await rerun(session, chosen, options) : undefined;
    reports = await pMap(chosen, (letter) => settle(letter, reruns?.get(letter), queue, hidden), { concurrency: 10 });
  } finally {
    await putBack([...hidden.values()]);
  }

  const plan = session.plan();
  if (options.output === 'json') printJson({ ...plan, messages: reports });
  else
    console.log(
      [...reports.map(render), ...renderEntries(plan.entries), renderParagraph(describeClosing(reports, options))].join(
        '\n\n',
      ),
    );
  return plan.summary.failed > 0 || reports.some(({ status }) => status === 'kept') ? 1 : 0;
}

async function takeAll(
  queue: DeadLetters,
  hidden: Map<string, DeadLetter>,
  { limit, apply, timeout }: Options,
): Promise<void> {
  for (let before = -1; hidden.size > before && hidden.size < limit; ) {
    before = hidden.size;
    for (const letter of await queue.take(limit - hidden.size, 2 * MINUTE + (apply ? timeout : 0)))
      hidden.set(letter.id, letter);
  }
}

function isChosen(
  letter: DeadLetter,
  { id, cause = '', match = '', since = Number.POSITIVE_INFINITY }: Options,
): boolean {
  const holds = (whole: string, part: string): boolean => whole.toLowerCase().includes(part.toLowerCase());
  return (
    (!id || id.includes(letter.id)) &&
    holds(letter.cause, cause) &&
    holds(letter.body, match) &&
    Date.now() - letter.sentAt <= since
  );
}

async function settle(
  letter: DeadLetter,
  result: Rerun | undefined,
  queue: DeadLetters,
  hidden: Map<string, DeadLetter>,
): Promise<Report> {
  const { receipt: _, ...fields } = letter;
  const report = { ...fields, sentAt: formatTime(letter.sentAt), about: summarizeLetter(letter) };
  if (!result) return { ...report, status: 'listed' };
  const detail = result.blocker ?? (await queue.delete(letter).then(() => void hidden.delete(letter.id), toMessage));
  return { ...report, status: detail === undefined ? 'redriven' : 'kept', detail };
}

function render({ id, sentAt, about, cause, status, detail = '' }: Report): string {
  return renderSection(`${sentAt}  ${id}`, [
    { label: 'message', text: about },
    { label: 'cause', text: shorten(cause, 500) },
    ...(status === 'listed'
      ? []
      : [{ label: status, text: detail, style: status === 'kept' ? 'red' : 'green' } as const]),
  ]);
}

function describeClosing(reports: Report[], { apply }: Options): string {
  if (reports.length === 0) return 'No dead letter matches.';
  const kept = reports.filter(({ status }) => status === 'kept').length;
  return apply
    ? `${reports.length - kept} run again and deleted, ${kept} kept.`
    : `${reports.length} listed. --apply runs them again.`;
}
