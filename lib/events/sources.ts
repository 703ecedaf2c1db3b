import * as z from 'zod';
import { InputError, messageOf, parseJson } from '../model/errors.ts';
import { type Entry, entryFor, hold } from '../model/plan.ts';
import { readEvent } from './envelope.ts';
import type { Intent, Reading } from './fields.ts';

/** An event as an operator hands it in, not yet read. */
export interface Source {
  /** Where it is, for the error that says what is wrong with it. */
  place: string;
  load(): unknown;
}

const lambdaBatch = z.object({ Records: z.array(z.object({ body: z.string() })) });
const receivedMessages = z.object({ Messages: z.array(z.object({ Body: z.string() })) });

/** The events in a file: one JSON document, or one on each line. */
export function sourcesInText(text: string, file: string): Source[] {
  try {
    return sourcesIn(parseJson(text, 'The file'), file);
  } catch (error) {
    const lines = text.split('\n').map((line, index) => ({ line: line.trim(), place: `${file}:${index + 1}` }));
    if (!lines.some(({ line }) => line.startsWith('{"') && line.endsWith('}')))
      throw new InputError(`${file}: ${messageOf(error)}`);
    return lines
      .filter(({ line }) => line)
      .map(({ line, place }) => ({ place, load: () => parseJson(line, 'The line') }));
  }
}

/** The events in a value: itself, an array's items, or the bodies of the SQS messages that it holds. */
export function sourcesIn(value: unknown, place: string): Source[] {
  const nth = (index: number): string => `${place}, entry ${index + 1}`;
  if (Array.isArray(value)) return value.map((item, index) => ({ place: nth(index), load: () => item }));
  const bodies =
    lambdaBatch.safeParse(value).data?.Records.map(({ body }) => body) ??
    receivedMessages.safeParse(value).data?.Messages.map(({ Body }) => Body);
  if (!bodies) return [{ place, load: () => value }];
  return bodies.map((body, index) => ({ place: nth(index), load: () => parseJson(body, 'The message') }));
}

/** Reads every event. One that is broken or asks for nothing is reported, and the rest go on. */
export function intentsIn(sources: Source[], now: number, report: (entry: Entry) => void): Intent[] {
  return sources.flatMap(({ place, load }) => {
    try {
      return intentsOf(readEvent(load(), now), report);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      report(badInput(`${place}: ${error.message}`));
      return [];
    }
  });
}

export function intentsOf(reading: Reading, report: (entry: Entry) => void): Intent[] {
  if ('notices' in reading) return reading.notices;
  if ('intent' in reading) return [reading.intent];
  report(entryFor({ eventId: reading.eventId }, hold(reading.skipped, reading.detail), 'held'));
  return [];
}

export function badInput(detail: string): Entry {
  return { action: 'hold', status: 'failed', reason: 'bad-input', detail };
}
