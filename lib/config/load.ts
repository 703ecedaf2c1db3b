import { LineCounter, parseDocument } from 'yaml';
// Through `z.core`, the bundles would hold all of Zod's languages.
import { toDotPath } from 'zod/v4/core';
import { listDistinct } from '../primitives/collections.ts';
import { shorten } from '../text/printable.ts';
import { MIB, readText } from '../text/read.ts';
import { ConfigError, type Problem } from './config-error.ts';
import { explain, omitInherited } from './problems.ts';
import { type Config, configSchema } from './schema.ts';
import { findNoBreakSpaces, findOffset, readValues, refuseOutsized, toSyntaxProblem } from './yaml.ts';

export const MAX_CONFIG_BYTES = MIB;
const MAX_PROBLEMS = 100;

const TOO_MANY_PROBLEMS: Problem = {
  line: 1,
  key: '',
  message: `has more than ${MAX_PROBLEMS} problems`,
  suggestion: 'Check that it is the right file.',
};

const NO_BREAK_SPACE: Omit<Problem, 'line'> = {
  key: '',
  message: 'has a no-break space (U+00A0) where a space seems to be meant',
  suggestion: 'Replace it, or put the text in quotes. It comes with what is pasted from a web page or a chat.',
};

const NOT_TEXT: Problem = {
  line: 1,
  key: '',
  message: 'holds NUL characters',
  suggestion: 'Save it as UTF-8, or as UTF-16 with a byte order mark.',
};

export async function loadConfig(file: string): Promise<Config> {
  return parseConfig(await readText(file, MAX_CONFIG_BYTES), file);
}

/** Reads YAML or JSON, and throws a ConfigError with the problems in it. */
export function parseConfig(given: string, file: string): Config {
  // YAML counts a carriage return alone as a line end, and the library does not.
  const text = given.replace(/\r(?!\n)/g, '\n');
  if (text.includes('\0')) throw new ConfigError(file, [NOT_TEXT]);
  refuseOutsized(text, file);
  const lineCounter = new LineCounter();
  const findLine = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line);
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: 'error' });
  const pasted = listDistinct(findNoBreakSpaces(text).map(findLine)).map((line) => ({ ...NO_BREAK_SPACE, line }));
  if (pasted.length > 0) throw new ConfigError(file, pasted.slice(0, MAX_PROBLEMS));

  const problems = document.errors.map((error) => toSyntaxProblem(error, findLine(error.pos[0])));

  // After any other syntax error the keys are guesswork, and complaints about them would mislead.
  if (document.errors.every(({ code }) => code === 'DUPLICATE_KEY')) {
    const parsed = checkValues(readValues(document, file), file);
    if (parsed.success && problems.length === 0) return parsed.data;
    const issues = omitInherited(parsed.error?.issues ?? []).slice(0, MAX_PROBLEMS + 1);
    for (const { path, ...finding } of issues.flatMap(explain)) {
      problems.push({ line: findLine(findOffset(document, path)), key: shorten(toDotPath(path), 200), ...finding });
    }
  }
  const listed = problems.sort((a, b) => a.line - b.line).slice(0, MAX_PROBLEMS);
  throw new ConfigError(file, problems.length > MAX_PROBLEMS ? [...listed, TOO_MANY_PROBLEMS] : listed);
}

function checkValues(values: unknown, file: string): ReturnType<typeof configSchema.safeParse> {
  try {
    // It is checked once, so compiling the schema would only lengthen a cold start.
    return configSchema.safeParse(values, { reportInput: true, jitless: true });
  } catch (error) {
    // Zod hands its complaints on as arguments, and a hundred thousand of them overflow the stack.
    throw error instanceof RangeError ? new ConfigError(file, [TOO_MANY_PROBLEMS]) : error;
  }
}
