import { createScanner } from 'jsonc-parser';
import { groupBy } from '../primitives/collections.ts';

/** A JSON value that has not been parsed, and the line on which it begins. */
export interface Piece {
  text: string;
  line: number;
  /** Its brackets do not close. */
  isOpen?: boolean;
}

/** Reading stops at one more. */
export const MAX_PIECES = 50_000;

/** No event is nested like this, so what follows is left as one broken piece. */
const MAX_NESTING = 64;

/**
 * The values that stand side by side in a text, with or without commas. It goes by brackets alone, so one that is
 * broken within does not take its neighbours along. JSON.parse says neither where an item is nor what follows a fault.
 */
function splitValues({ text, line: first }: Piece): Piece[] {
  const pieces: Piece[] = [];
  const scanner = createScanner(text, true);
  let depth = 0;
  let open: { index: number; line: number } | undefined;
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
    const [index, end] = [scanner.getTokenOffset(), scanner.getPosition()];
    const token = text[index];
    if (token === ',') continue;
    open ??= { index, line: first + scanner.getTokenStartLine() };
    if (token === '{' || token === '[') depth += 1;
    if (token === '}' || token === ']') depth = Math.max(0, depth - 1);
    if (depth > MAX_NESTING) break;
    if (depth > 0) continue;
    pieces.push({ text: text.slice(open.index, end), line: open.line });
    open = undefined;
    if (pieces.length > MAX_PIECES) break;
  }
  return open ? [...pieces, { text: text.slice(open.index), line: open.line, isOpen: true }] : pieces;
}

/** What is inside an array or an object, which may have been cut off. */
export function splitInside({ text, line }: Piece): Piece[] {
  return splitValues({ text: text.slice(1).replace(text.startsWith('[') ? /\]$/ : /\}$/, ''), line });
}

/** The values of a file. One that is cut off ends where the next begins a line, and a torn line counts once. */
export function splitFile(text: string): Piece[] {
  const whole = splitValues({ text, line: 1 });
  if (whole.length > MAX_PIECES || whole.every(isJson)) return whole;
  const indent = /^([ \t]{0,16})\{/m.exec(text)?.[1]?.length ?? 0;
  let line = 1;
  return text.split(new RegExp(`\\n(?=[ \\t]{0,${indent}}\\{)`), MAX_PIECES + 2).flatMap((segment) => {
    const pieces = splitValues({ text: segment, line }).filter((piece) => !/^[\]}]$/.test(piece.text));
    line += segment.split('\n').length;
    return [...groupBy(pieces, (piece) => piece.line).values()].flatMap((own) =>
      /^[[{]/.test(own[0]?.text ?? '') ? own : own.slice(0, 1),
    );
  });
}

function isJson({ text, isOpen }: Piece): boolean {
  if (isOpen) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
