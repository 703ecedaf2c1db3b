import { formatHourly } from '../report/cost.ts';
import type { NodeStatus } from '../report/node-status.ts';
import { toPrintable } from '../text/printable.ts';
import { formatRange, renderBar } from './format.ts';
import type { Row } from './terminal.ts';

/** One line for each node, in columns. */
export function renderNodes(nodes: NodeStatus[], time: string, currency: string | undefined): Row[] {
  const cells = nodes.map(({ pool, instanceType = '-', capacityType, zone = '-', createdAt, requested, hourly }) =>
    [
      pool,
      capacityType === 'spot' ? `${instanceType} spot` : instanceType,
      zone,
      formatRange(createdAt, time),
      `cpu ${renderBar(requested.cpu)}`,
      `memory ${renderBar(requested.memory)}`,
      hourly === undefined ? '-' : formatHourly(hourly, currency),
    ].map(toPrintable),
  );
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  return nodes.map(({ name, ready, isGoing, why }, index) => {
    const columns = cells[index]?.map((cell, column) => cell.padEnd(widths[column] ?? 0)) ?? [];
    const fate = `${ready ? '' : 'not Ready, and '}${isGoing ? 'goes' : 'stays'}: ${why}`;
    return { label: name, text: [...columns, fate].join('  '), style: isGoing ? 'yellow' : undefined };
  });
}
