import { expect, test } from 'vitest';
import { findSourcesInText, readSources } from '../../../lib/interruption/event-input.ts';
import { spotWarning, viaSns } from '../../sandbox/aws/events.ts';
import { NOW } from '../builders.ts';

const [a, b] = [spotWarning('i-aaaaaaaa'), spotWarning('i-bbbbbbbb')];
const json = JSON.stringify;

function read(text: string) {
  const reported = [];
  const events = readSources(findSourcesInText(text, 'events.json'), NOW, ({ detail }) => reported.push(detail));
  return { ids: events.map(({ instanceId }) => instanceId), reported };
}

test.each([
  ['an array', json([a, b], undefined, 2)],
  ['JSON Lines', `${json(a)}\n\n${json(b)}\n`],
  ['a Lambda SQS event', json({ Records: [{ body: json(a) }, { body: json(b) }] })],
  ['objects one after another', json(a, undefined, 2) + json(b, undefined, 2)],
  ['SNS wrappers', json([viaSns(a), { Records: [{ Sns: viaSns(b) }] }])],
  ['an archive replay', json([a, b].map((event) => ({ ...event, 'replay-name': 'last-night' })))],
  ['received messages', json({ Messages: [{ Body: json(a) }, { Body: json(b) }] })],
])('reads %s', (_name, text) => {
  expect(read(text)).toEqual({ ids: ['i-aaaaaaaa', 'i-bbbbbbbb'], reported: [] });
});

test.each([
  [`${json(a)}\n{"cut\n${json(b)}`, /^events.json:2: The entry is not JSON/],
  [
    json([a, 7, b], undefined, 2),
    new RegExp(`^events.json:${json(a, undefined, 2).split('\n').length + 2}: This is not an`),
  ],
  [`${json(a)}\n${json(a).slice(0, 60)}\n${json(b)}`, /^events.json:2: The entry is not JSON/],
  [
    json({ Messages: [{ Body: json(a) }, { Body: '{' }, { Body: json(b) }] }, undefined, 2),
    /^events.json:6: The message is not JSON/,
  ],
  [`{\n${json(a)}\n${json(b)}`, /^events.json:1: The entry is not JSON/],
  [`${json(a)}\n${json(a).slice(15)}\n${json(b)}`, /^events.json:2: /],
  [[json(a, undefined, 2).slice(0, 99), json(a, undefined, 2), json(b, undefined, 2)].join('\n'), /^events.json:1: /],
  [`[\n  ${json(a)},\n  {"cut\n  ${json(b)}\n]`, /^events.json:3: The entry is not JSON/],
])('names a broken entry, and reads the rest (case %#)', (text, place) => {
  expect(read(text)).toEqual({ ids: ['i-aaaaaaaa', 'i-bbbbbbbb'], reported: [expect.stringMatching(place)] });
});

test.each([
  ['', 'events.json:1: The file is empty'],
  ['id,time\n1,2', 'events.json:1: The file is not JSON'],
  ['{}\n'.repeat(50_001), 'more than the limit of 50000 entries'],
])('refuses a whole file (case %#)', (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});

test('names an event that is cut off, once', () => {
  expect(read(json(a, undefined, 2).slice(0, -3))).toEqual({
    ids: [],
    reported: [expect.stringMatching(/^events.json:1: The entry is not JSON/)],
  });
});

test('keeps a no-break space in a string, and names one in the indentation', () => {
  const [source] = findSourcesInText(json({ ...a, id: 'a\u00a0b' }), 'events.json');

  expect(source.load().id).toBe('a\u00a0b');
  expect(read(json(a, undefined, '\u00a0')).reported).toEqual([expect.stringContaining('no-break space')]);
  expect(read(json(a).replace(':', ':\u00a0')).reported).toEqual([expect.stringContaining('no-break space')]);
});
