import { max, range, rollup } from 'd3-array';
import { DateTime } from 'luxon';
import type { Forecasted } from '../../signals/forecast/replay.ts';
import { applyStyle, measureWidth } from '../terminal.ts';

const HEIGHT = 12;
const WIDEST = 108;
const EIGHTHS = ' ▁▂▃▄▅▆▇█';
const MARK = '•';
const LABEL_WIDTH = 7;

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const LEGEND = `${EIGHTHS.at(-1)} load, ${MARK} forecast`;

/** A bar for the highest load in each column's time, and a mark for its highest forecast. */
export function renderChart(points: Forecasted[], zone: string): string {
  const [start, end] = [points[0]?.time ?? 0, points.at(-1)?.time ?? 0];
  const width = Math.min(points.length, Math.min(WIDEST, measureWidth()) - LABEL_WIDTH - 2);
  const columns = rollup(
    points,
    (own) => ({ load: max(own, ({ value }) => value) ?? 0, peak: max(own, ({ forecast }) => forecast) ?? 0 }),
    ({ time }) => Math.round(((time - start) / (end - start || 1)) * (width - 1)),
  );
  const top = max(columns.values(), ({ load, peak }) => Math.max(load, peak)) || 1;

  const renderCell = (row: number, index: number): string => {
    const column = columns.get(index);
    if (!column) return ' ';
    if (Math.ceil((column.peak / top) * HEIGHT) - 1 === row) return applyStyle('yellow', MARK);
    return EIGHTHS.charAt(Math.min(8, Math.max(0, Math.round(((column.load / top) * HEIGHT - row) * 8))));
  };
  const rows = range(HEIGHT - 1, -1, -1).map((row) => {
    const label = (row + 1) % 3 === 0 ? compact.format((top * (row + 1)) / HEIGHT) : '';
    const cells = range(width).map((index) => renderCell(row, index));
    return `${label.padStart(LABEL_WIDTH)} ${label ? '┤' : '│'}${cells.join('')}`.trimEnd();
  });

  const [from = '', to = ''] = [start, end].map((time) =>
    DateTime.fromMillis(time, { zone, locale: 'en' }).toFormat('ccc HH:mm'),
  );
  return [
    ...rows,
    `${'0'.padStart(LABEL_WIDTH)} └${'─'.repeat(width)}`,
    `${' '.repeat(LABEL_WIDTH + 2)}${from} ${to.padStart(width - from.length - 1)}`,
  ].join('\n');
}
