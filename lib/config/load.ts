import {
  CST,
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  parseDocument,
  type YAMLError,
} from 'yaml';
// Through `z.core`, the bundles would hold all of Zod's languages.
import { toDotPath } from 'zod/v4/core';
import { listDistinct } from '../primitives/collections.ts';
import { InputError, toMessage } from '../primitives/errors.ts';
import { shorten, toPrintable } from '../text/printable.ts';
import { MIB, readText } from '../text/read.ts';
import { countInherited } from './defaults.ts';
import { explain, type KeyPath, omitInherited } from './problems.ts';
import { type Config, configSchema } from './schema.ts';

export const MAX_CONFIG_BYTES = MIB;

const MAX_DEPTH = 50;
const MAX_KEYS = 1000;
/** With each alias counted as what it stands for. */
const MAX_VALUES = 500_000;
const MAX_PROBLEMS = 100;

export interface Problem {
  line: number;
  /** Empty when the problem is with the file as a whole. */
  key: string;
  message: string;
  suggestion: string;
}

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

export class ConfigError extends InputError {
  override readonly name = 'ConfigError';

  constructor(
    readonly file: string,
    readonly problems: Problem[],
  ) {
    const lines = problems.map(({ line, key, message, suggestion }) =>
      toPrintable(`${file}:${line}: ${key || 'The file'} ${message}. ${suggestion}`),
    );
    super(lines.join('\n'));
  }
}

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

/** The YAML library overflows the stack on deep nesting, and compares each key of a mapping with every other. */
function refuseOutsized(text: string, file: string): void {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    const inner = parser.stack.at(-1);
    const isMapping = inner?.type === 'block-map' || (inner?.type === 'flow-collection' && inner.start.source === '{');
    const excess =
      (parser.stack.length > MAX_DEPTH && `is nested more than ${MAX_DEPTH} deep`) ||
      (isMapping && inner.items.length > MAX_KEYS + 1 && `has a mapping of more than ${MAX_KEYS} keys`);
    if (!excess) continue;
    const line = text.slice(0, parser.offset).split('\n').length;
    throw new ConfigError(file, [{ line, key: '', message: excess, suggestion: 'Check that it is the right file.' }]);
  }
}

/** YAML takes a no-break space for a letter. Outside quotes and comments, only one between two words can be meant as that. */
function findNoBreakSpaces(text: string): number[] {
  if (!text.includes('\u00a0')) return [];
  const [parser, offsets]: [Parser, number[]] = [new Parser(), []];
  for (const lexeme of new Lexer().lex(text)) {
    const isPlain = CST.tokenType(lexeme) === null;
    const index = isPlain ? lexeme.search(/(?<![\p{L}\p{N}])\u00a0|\u00a0(?![\p{L}\p{N}])/u) : -1;
    if (index >= 0) offsets.push(parser.offset + index);
    Array.from(parser.next(lexeme));
  }
  return offsets;
}

function toSyntaxProblem({ code, message }: YAMLError, line: number): Problem {
  const suggestions: Partial<Record<YAMLError['code'], string>> = {
    DUPLICATE_KEY: 'Remove one of the two.',
    TAB_AS_INDENT: 'Indent with spaces.',
    MULTIPLE_DOCS: 'Keep one document.',
  };
  return {
    line,
    key: '',
    message: `is not valid YAML or JSON (${shorten(message.replace(/;.*/s, ''), 200)})`,
    suggestion: suggestions[code] ?? 'Check the indentation, quotes and brackets here.',
  };
}

function readValues(document: Document, file: string): unknown {
  let count = 0;
  const revive = (_key: unknown, value: unknown): unknown => {
    count += 1;
    if (count > MAX_VALUES) throw new Error(`it holds more than ${MAX_VALUES} values`);
    // A key with nothing after it, as when its lines are commented out, counts as left out.
    return value ?? undefined;
  };
  try {
    const values: unknown = document.toJS({ maxAliasCount: 1000, reviver: revive }) ?? {};
    if (count + countInherited(values) > MAX_VALUES)
      throw new Error(`it holds more than ${MAX_VALUES} values, with the defaults counted for each cluster`);
    return values;
  } catch (error) {
    const message = `cannot be read (${toMessage(error)})`;
    throw new ConfigError(file, [{ line: 1, key: '', message, suggestion: 'Check its anchors and its nesting.' }]);
  }
}

/** Where the key is written or, if it is not, the nearest thing around it. */
function findOffset(document: Document, path: KeyPath): number {
  if (path.length === 0) return 0;
  const [parentPath, last] = [path.slice(0, -1), path.at(-1)];
  const parent = document.getIn(parentPath, true);
  let written: unknown;
  if (isMap(parent)) written = parent.items.find(({ key }) => isScalar(key) && String(key.value) === last)?.key;
  if (isSeq(parent)) written = parent.items[Number(last)];
  return (isNode(written) ? written.range?.[0] : undefined) ?? findOffset(document, parentPath);
}
