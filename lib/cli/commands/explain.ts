import * as z from 'zod';
import { InputError } from '../../primitives/errors.ts';
import { explain as explainOne } from '../../report/explain.ts';
import { toPrintable } from '../../text/printable.ts';
import { printJson } from '../output.ts';
import { createReader } from '../readings.ts';
import { renderEntries } from '../render.ts';
import { renderParagraph } from '../terminal.ts';
import type { PlanOptions } from './plan.ts';

const kinds = z.enum(['pod', 'node', 'pool', 'workload']);

export async function explain(options: PlanOptions, [word, name = '']: string[]): Promise<number> {
  const kind = kinds.safeParse(word).data;
  if (!kind) throw new InputError(`"${word}" cannot be explained. Choose from: ${kinds.options.join(', ')}.`);
  const read = await createReader(options, { pod: kind === 'pod' ? name : undefined });
  const { clusters, unreachable } = await read();
  for (const { cluster, error } of unreachable) console.error(toPrintable(`${cluster} could not be read: ${error}`));
  const explanations = clusters.flatMap((evidence) => explainOne(kind, name, evidence) ?? []);
  if (explanations.length === 0) {
    throw new InputError(
      `There is no ${kind} "${name}" in ${clusters.map(({ cluster }) => cluster.id).join(', ') || 'any cluster that could be read'}.`,
    );
  }

  const texts = explanations.flatMap(({ cluster, name: own, facts, entries, currency }) => [
    [renderParagraph(`${kind} ${own} in ${cluster}`, 'bold'), ...facts.map((fact) => renderParagraph(fact))].join('\n'),
    ...renderEntries(entries, currency),
  ]);
  if (options.output === 'json') printJson({ version: 1, kind, explanations, unreachable });
  else console.log(texts.join('\n\n'));
  return unreachable.length > 0 ? 1 : 0;
}
