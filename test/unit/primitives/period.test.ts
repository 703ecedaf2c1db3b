import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findOpenPeriod, formatLocalTime } from '../../../lib/primitives/period.ts';
import { DAY, formatTime, HOUR, MINUTE } from '../../../lib/primitives/time.ts';
import { findNextStart } from '../../../lib/primitives/window.ts';
import { SEED } from '../builders.ts';

const berlin = (start: string, hours: number) => ({ start, duration: hours * HOUR, timeZone: 'Europe/Berlin' });
const NIGHTS = berlin('0 20 * * *', 11);
const WEEK = [berlin('0 20 * * 1-5', 11), berlin('0 0 * * 6', 55)];

test.each([
  ['before it', [NIGHTS], '2027-01-04T18:59Z', undefined],
  ['a millisecond before it', [NIGHTS], '2027-01-04T18:59:59.999Z', undefined],
  ['at its start', [NIGHTS], '2027-01-04T19:00Z', '2027-01-05T06:00'],
  ['at its end', [NIGHTS], '2027-01-05T06:00Z', undefined],
  ['when the clocks go forward', [NIGHTS], '2027-03-27T23:00Z', '2027-03-28T05:00'],
  ['after they have', [NIGHTS], '2027-03-28T05:00Z', undefined],
  ['when they go back', [NIGHTS], '2027-10-31T05:30Z', '2027-10-31T06:00'],
  ['with one that follows on it', WEEK, '2027-01-08T20:00Z', '2027-01-11T06:00'],
  ['once, before it', [berlin('2027-11-26T06:00', 96)], '2027-11-26T04:59Z', undefined],
  ['once, within it', [berlin('2027-11-26 06:00', 96)], '2027-11-26T05:00Z', '2027-11-30T05:00'],
  ['once, a year later', [berlin('2027-11-26', 96)], '2028-11-27T00:00Z', undefined],
  ['with starts that overlap', [berlin('0 20,22 * * *', 3)], '2027-01-04T19:30Z', '2027-01-05T00:00'],
])('a period, %s', (_name, periods, now, until) => {
  const open = findOpenPeriod(periods, Date.parse(now));
  expect(open && formatTime(open.until).slice(0, 16)).toBe(until);
});

test('a night is from 20:00 to 07:00 by the clock, on any day and in any zone', () => {
  const zones = fc.constantFrom(
    'Europe/Berlin',
    'America/New_York',
    'Australia/Sydney',
    'America/Santiago',
    'Asia/Kolkata',
  );
  const changes = fc.constantFrom(
    '2027-03-13',
    '2027-03-27',
    '2027-04-02',
    '2027-09-03',
    '2027-10-01',
    '2027-10-30',
    '2027-11-06',
  );
  fc.assert(
    fc.property(zones, changes, fc.nat((3 * DAY) / MINUTE), (timeZone, day, minutes) => {
      const now = Date.parse(day) + minutes * MINUTE;
      const hour = Number(new Intl.DateTimeFormat('en-GB', { timeZone, hour: 'numeric' }).format(now));
      const open = findOpenPeriod([{ ...NIGHTS, timeZone }], now);
      expect(open && formatLocalTime(open.until, timeZone, now)).toBe(
        hour >= 20 || hour < 7 ? `07:00 ${timeZone}` : undefined,
      );
    }),
    SEED,
  );
});

test('a time that is a day or more away has its day', () => {
  const [friday, monday] = [Date.parse('2027-01-08T20:00Z'), Date.parse('2027-01-11T06:00Z')];
  expect(formatLocalTime(monday, 'Europe/Berlin', friday)).toBe('Mon 11 Jan 07:00 Europe/Berlin');
});

test('a start is not missed by setting out just before it', () => {
  const start = Date.parse('2027-01-04T19:00Z');
  expect([1, 500, 1000, 1001].map((early) => findNextStart(NIGHTS, start - early))).toEqual([
    start,
    start,
    start,
    start,
  ]);
});
