import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { findOpening, isOpen } from '../../../lib/primitives/window.ts';

/** The stretches of two days, in UTC, during which the window is open. */
function stretches(start: string, duration: number, timeZone: string, from: string) {
  const edges = [];
  for (let step = 0, was = false; step <= 192; step += 1) {
    const now = Date.parse(from) + step * 15 * MINUTE;
    if (isOpen({ start, duration, timeZone }, now) !== was) {
      was = !was;
      edges.push(new Date(now).toISOString().slice(8, 16));
    }
  }
  return edges.join(' ');
}

test.each([
  ['an ordinary morning', '0 8 * * *', 10, 'Europe/Berlin', '2026-06-01', '01T06:00 01T16:00 02T06:00 02T16:00'],
  [
    'a morning after the clocks go forward',
    '0 8 * * *',
    10,
    'Europe/Berlin',
    '2026-03-28',
    '28T07:00 28T17:00 29T06:00 29T16:00',
  ],
  [
    'a morning after they go back',
    '0 8 * * *',
    10,
    'Europe/Berlin',
    '2026-10-24',
    '24T06:00 24T16:00 25T07:00 25T17:00',
  ],
  ['a start that is skipped', '30 2 * * *', 1, 'Europe/Berlin', '2026-03-28', '28T01:30 28T02:30 29T01:30 29T02:30'],
  ['a start that comes twice', '30 2 * * *', 1, 'Europe/Berlin', '2026-10-24', '24T00:30 24T01:30 25T00:30 25T01:30'],
  ['the same in New York', '30 1 * * *', 2, 'America/New_York', '2026-10-31', '31T05:30 31T07:30 01T05:30 01T07:30'],
  [
    'a start that is skipped there',
    '30 2 * * *',
    1,
    'America/New_York',
    '2026-03-07',
    '07T07:30 07T08:30 08T07:30 08T08:30',
  ],
  ['a weekday', '0 0 * * 1', 3, 'Asia/Kolkata', '2026-03-01', '01T18:30 01T21:30'],
])('%s', (_name, start, hours, timeZone, day, expected) => {
  expect(stretches(start, hours * HOUR, timeZone, `${day}T00:00Z`)).toBe(expected);
});

test('the first of several windows says until when they are closed', () => {
  const now = Date.parse('2026-03-02T12:00Z');
  const at = (hour: number) => ({ start: `0 ${hour} * * *`, duration: HOUR, timeZone: 'UTC' });
  expect([[], [at(20), at(14)], [at(20), at(12)]].map((windows) => findOpening(windows, now))).toEqual([
    undefined,
    now + 2 * HOUR,
    undefined,
  ]);
});
