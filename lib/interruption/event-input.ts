import * as z from 'zod';
import { MEBIBYTE } from '../cluster/quantity.ts';
import { hold } from '../planner/blocker.ts';
import { type Entry, toEntry } from '../planner/plan.ts';
import { InputError, parseJson } from '../primitives/errors.ts';
import { readEvent } from './envelope.ts';
import type { Intent, Reading } from './events/fields.ts';
import { MAX_PIECES, type Piece, splitFile, splitInside } from './json-text.ts';

/** Twice what SQS takes, for the quoting of a message's body. */
const MAX_ENTRY = 2 * MEBIBYTE;
/** No envelope is as deep: an array of batches of messages. */
const MAX_DEPTH = 4;
const BATCH_KEYS = ['"Records"', '"Messages"'];

/** An event as an operator hands it in, not yet read. */
export interface Source {
  /** Where it is, for the error that says what is wrong with it. */
  place: string;
  load(): unknown;
}

const batch = z.union([
  z.object({ Records: z.array(z.unknown()) }).transform(({ Records }) => Records),
  z.object({ Messages: z.array(z.unknown()) }).transform(({ Messages }) => Messages),
  z.array(z.unknown()),
]);
/** A message of SQS as Lambda or the AWS CLI shows it, or one of SNS as Lambda does. */
const message = z.union([
  z.object({ body: z.string() }).transform(({ body }) => body),
  z.object({ Body: z.string() }).transform(({ Body }) => Body),
  z.object({ Sns: z.object({ Message: z.string() }) }).transform(({ Sns }) => Sns.Message),
]);

/** The events in a file, each with its line. */
export function findSourcesInText(text: string, file: string): Source[] {
  if (!/[[{]/.test(text)) throw new InputError(`${file}:1: The file is ${text.trim() ? 'not JSON' : 'empty'}`);
  const pieces: Piece[] = [];
  for (const piece of unpack(splitFile(text), 0)) {
    if (pieces.push(piece) > MAX_PIECES)
      throw new InputError(`${file} holds more than the limit of ${MAX_PIECES} entries`);
  }
  return pieces.map(({ text: own, line }) => ({
    place: `${file}:${line}`,
    load: () => {
      if (own.length > MAX_ENTRY) throw new InputError('The entry is larger than the limit of 2 MiB');
      return unwrap(parseJson(own, 'The entry'));
    },
  }));
}

/** The events in a value: itself, or the items of the array or batch that it is. */
export function findSources(value: unknown, place: string, depth = 0): Source[] {
  const items = depth < MAX_DEPTH ? batch.safeParse(value).data : undefined;
  if (!items) return [{ place, load: () => unwrap(value) }];
  return items.flatMap((item, index) => findSources(item, `${place}, entry ${index + 1}`, depth + 1));
}

function* unpack(pieces: Piece[], depth: number): Generator<Piece> {
  for (const piece of pieces) {
    const contents = depth < MAX_DEPTH ? listContents(piece) : undefined;
    yield* contents ? unpack(contents, depth + 1) : [piece];
  }
}

/** The items of an array, or the array of a batch. */
function listContents(piece: Piece): Piece[] | undefined {
  if (piece.text.startsWith('[')) return splitInside(piece);
  const parts =
    piece.text.startsWith('{') && BATCH_KEYS.some((key) => piece.text.includes(key)) ? splitInside(piece) : [];
  const items = parts.find(
    ({ text }, index) => text.startsWith('[') && BATCH_KEYS.includes(parts[index - 2]?.text ?? ''),
  );
  return items && [items];
}

function unwrap(value: unknown): unknown {
  const body = message.safeParse(value).data;
  return body === undefined ? value : parseJson(body, 'The message');
}

/** Reads every event. One that is broken or asks for nothing is reported, and the rest go on. */
export function readSources(sources: Source[], now: number, report: (entry: Entry) => void): Intent[] {
  return sources.flatMap(({ place, load }) => {
    try {
      return listIntents(readEvent(load(), now), report);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      report(toBadInputEntry(`${place}: ${error.message}`));
      return [];
    }
  });
}

export function listIntents(reading: Reading, report: (entry: Entry) => void): Intent[] {
  if ('events' in reading) return reading.events;
  if ('intent' in reading) return [reading.intent];
  report(toEntry({ eventId: reading.eventId }, hold(reading.skipped, reading.detail), 'held'));
  return [];
}

/** Has the events drain their nodes even if their moment has passed. */
export function applyForce(intents: Intent[], force: boolean): Intent[] {
  return intents.map((intent) => (force && 'instanceId' in intent ? { ...intent, isForced: true } : intent));
}

export function toBadInputEntry(detail: string): Entry {
  return { action: 'hold', status: 'failed', reason: 'bad-input', detail };
}
