import { groupBy } from '../../primitives/collections.ts';
import { renderParagraph, renderSection } from '../terminal.ts';
import type { Entry } from './entry.ts';

/** What init has to say of a cluster, in paragraphs. */
export function renderFindings({ name, notes, carried, notCarried }: Entry): string[] {
  return [
    ...notes.map((note) => renderParagraph(`${name}: ${note}`, 'yellow')),
    ...[...groupBy(carried, ({ source }) => source)].map(([source, own]) =>
      renderSection(
        `${name}: carried over from ${source}`,
        own.map(({ setting, key, pool, value }) => ({
          label: setting,
          text: `${pool === undefined ? '' : `pool ${pool}, `}${key}: ${[value].flat().join(', ')}`,
        })),
      ),
    ),
    ...[...groupBy(notCarried, ({ source }) => source)].map(([source, own]) =>
      renderSection(
        `${name}: not carried over from ${source}`,
        own.map(({ setting, why }) => ({ label: setting, text: why })),
      ),
    ),
  ];
}
