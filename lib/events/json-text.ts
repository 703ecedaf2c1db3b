/** A JSON value that has not been parsed, and the line on which it begins. */
export interface Piece {
  text: string;
  line: number;
}

const TOKEN = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[[\]{},\n]|[^\s[\]{},"]+/g;

/**
 * The values that stand side by side in a text, with or without commas. It goes by brackets alone, so one that is
 * broken within does not take its neighbours along. JSON.parse says neither where an item is nor what follows a fault.
 */
export function piecesOf({ text, line: first }: Piece): Piece[] {
  const pieces: Piece[] = [];
  let [line, depth] = [first, 0];
  let open: { index: number; line: number } | undefined;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === '\n') line += 1;
    if (token === '\n' || token === ',') continue;
    open ??= { index, line };
    if (token === '{' || token === '[') depth += 1;
    if (token === '}' || token === ']') depth = Math.max(0, depth - 1);
    if (depth > 0) continue;
    pieces.push({ text: text.slice(open.index, index + token.length), line: open.line });
    open = undefined;
  }
  return open ? [...pieces, { text: text.slice(open.index), line: open.line }] : pieces;
}

/** What is inside an array or an object, which may have been cut off. */
export function insideOf({ text, line }: Piece): Piece[] {
  return piecesOf({ text: text.slice(1).replace(text.startsWith('[') ? /\]$/ : /\}$/, ''), line });
}
