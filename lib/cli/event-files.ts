import { readdir, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { findSourcesInText, readSources, toBadInputEntry } from '../interruption/event-input.ts';
import type { Intent } from '../interruption/events/fields.ts';
import { hold } from '../planner/blocker.ts';
import { type Entry, toEntry } from '../planner/plan.ts';
import { InputError, toMessage } from '../primitives/errors.ts';
import { MIB, readText } from '../text/read.ts';

const MAX_FILE_BYTES = 16 * MIB;
const MAX_FILES = 10_000;
const EVENT_FILE = /(\.(json|jsonl|ndjson|txt|log)|[\\/][^.\\/]+)$/i;

/** What the events in some files and folders ask for. What cannot be read is reported, and the rest go on. */
export async function readIntents(paths: string[], now: number, report: (entry: Entry) => void): Promise<Intent[]> {
  const reportBadInput = <Item>(pending: Promise<Item[]>): Promise<Item[]> =>
    pending.catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      report(toBadInputEntry(error.message));
      return [];
    });
  const read = async (file: string): Promise<Intent[]> =>
    readSources(
      findSourcesInText(await readText(file, MAX_FILE_BYTES), file === '-' ? 'standard input' : file),
      now,
      report,
    );

  const intents: Intent[][] = [];
  for (const path of paths) {
    for (const file of await reportBadInput(listFiles(path, report))) intents.push(await reportBadInput(read(file)));
  }
  return intents.flat();
}

async function listFiles(path: string, report: (entry: Entry) => void): Promise<string[]> {
  if (path === '-' || !(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const names = await readdir(path, { recursive: true }).catch((error: unknown) => {
    throw new InputError(`Cannot read ${path}: ${toMessage(error)}.`);
  });
  if (names.length > MAX_FILES) throw new InputError(`${path} holds more than the limit of ${MAX_FILES} files.`);

  const files: string[] = [];
  for (const name of names.filter((each) => !each.split(sep).some((part) => part.startsWith('.'))).sort()) {
    const file = join(path, name);
    if ((await stat(file).catch(() => undefined))?.isDirectory()) continue;
    if (EVENT_FILE.test(file)) files.push(file);
    else report(toEntry({}, hold('event-not-relevant', `${file} is skipped for its extension`), 'held'));
  }
  if (files.length === 0) throw new InputError(`${path} holds no .json, .jsonl, .ndjson, .txt or .log file.`);
  return files;
}
