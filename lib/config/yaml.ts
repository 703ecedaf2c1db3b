// The file as YAML: its limits, its syntax errors, and where a key is written.

import { CST, type Document, isMap, isNode, isScalar, isSeq, Lexer, Parser, type YAMLError } from 'yaml';
import { toMessage } from '../primitives/errors.ts';
import { shorten } from '../text/printable.ts';
import { ConfigError, type Problem } from './config-error.ts';
import { countInherited } from './defaults.ts';
import type { KeyPath } from './problems.ts';

const MAX_DEPTH = 50;
const MAX_KEYS = 1000;
/** With each alias counted as what it stands for. */
const MAX_VALUES = 500_000;

/** The YAML library overflows the stack on deep nesting, and compares each key of a mapping with every other. */
export function refuseOutsized(text: string, file: string): void {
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
export function findNoBreakSpaces(text: string): number[] {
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

export function toSyntaxProblem({ code, message }: YAMLError, line: number): Problem {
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

export function readValues(document: Document, file: string): unknown {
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
export function findOffset(document: Document, path: KeyPath): number {
  if (path.length === 0) return 0;
  const [parentPath, last] = [path.slice(0, -1), path.at(-1)];
  const parent = document.getIn(parentPath, true);
  let written: unknown;
  if (isMap(parent)) written = parent.items.find(({ key }) => isScalar(key) && String(key.value) === last)?.key;
  if (isSeq(parent)) written = parent.items[Number(last)];
  return (isNode(written) ? written.range?.[0] : undefined) ?? findOffset(document, parentPath);
}
