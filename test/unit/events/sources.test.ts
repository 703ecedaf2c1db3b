import { expect, test } from 'vitest';
import { intentsIn, sourcesInText } from '../../../lib/events/sources.ts';
import { spotWarning } from '../../sandbox/aws/events.ts';
import { NOW } from '../builders.ts';

const [a, b] = [spotWarning('i-aaaaaaaa'), spotWarning('i-bbbbbbbb')];
const json = JSON.stringify;

function read(text: string) {
  const reported = [];
  const notices = intentsIn(sourcesInText(text, 'events.json'), NOW, ({ detail }) => reported.push(detail));
  return { ids: notices.map(({ instanceId }) => instanceId), reported };
}

test.each([
  ['an array', json([a, b], undefined, 2)],
  ['JSON Lines', `${json(a)}\n\n${json(b)}\n`],
  ['a Lambda SQS event', json({ Records: [{ body: json(a) }, { body: json(b) }] })],
  ['received messages', json({ Messages: [{ Body: json(a) }, { Body: json(b) }] })],
])('reads %s', (_name, text) => {
  expect(read(text)).toEqual({ ids: ['i-aaaaaaaa', 'i-bbbbbbbb'], reported: [] });
});

test.each([
  [`${json(a)}\n{"cut\n${json(b)}`, /^events.json:2: The line is not JSON/],
  [json([a, 7, b]), /^events.json, entry 2: This is not an EventBridge event/],
])('names a broken entry, and reads the rest (case %#)', (text, place) => {
  expect(read(text)).toEqual({ ids: ['i-aaaaaaaa', 'i-bbbbbbbb'], reported: [expect.stringMatching(place)] });
});

test.each(['', json(a, undefined, 2).slice(0, -3)])('refuses a file that holds no JSON, once (case %#)', (text) => {
  expect(() => read(text)).toThrow(/^events.json: The file is not JSON/);
});
