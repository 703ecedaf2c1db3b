import { formatPercent } from '../primitives/format.ts';

const BAR_LENGTH = 10;

export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** An ISO time without its milliseconds. */
export function trimTime(time: string): string {
  return `${time.slice(0, 19)}Z`;
}

export function formatRange(from: string, to: string): string {
  return formatLength(Math.max(0, Math.round((Date.parse(to) - Date.parse(from)) / 1000)));
}

/** In its two largest units. */
export function formatLength(seconds: number): string {
  const parts = { d: seconds / 86_400, h: (seconds / 3600) % 24, m: (seconds / 60) % 60, s: seconds % 60 };
  const all = Object.entries(parts).map(([unit, amount]) => `${Math.floor(amount)}${unit}`);
  const first = all.findIndex((part) => !part.startsWith('0'));
  return first === -1 ? '0s' : all.slice(first, first + 2).join('');
}

export function renderBar(share: number): string {
  const filled = Math.min(BAR_LENGTH, Math.round(share * BAR_LENGTH));
  return `[${'#'.repeat(filled).padEnd(BAR_LENGTH, '.')}] ${formatPercent(share).padStart(3)}`;
}
