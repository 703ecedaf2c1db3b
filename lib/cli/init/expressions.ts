import { createContext, Script } from 'node:vm';

// Go's regular expressions always take linear time, and ours do not. So they run where they can be stopped.

const TIME_LIMIT = 250;
/** For all of a cluster's together, since many could each stay just within their own. */
const TOTAL_TIME_LIMIT = 2000;
const SEARCH = new Script('names.filter((name) => expression.test(name))');

const CLASSES: Record<string, string> = {
  alnum: 'a-zA-Z0-9',
  alpha: 'a-zA-Z',
  digit: '0-9',
  lower: 'a-z',
  space: '\\s',
  upper: 'A-Z',
  word: '\\w',
  xdigit: '0-9a-fA-F',
};
const SPELLINGS: Record<string, string> = { '\\A': '^', '\\z': '$', '(?P<': '(?<' };
const TOKEN = /\\Q.*?(?:\\E|$)|\\x\{|\\.|\[:\^?\w+:\]|\(\?P<|\(\?<?[=!]/gs;
/** What Go refuses, or what would mean something else here. */
const FOREIGN = /^(\\(?![bBdDsSwWx]$)\w.?|\[:.*|\(\?<?[=!])$/;

export type Matches = { names: string[] } | { problem: string };

/** Gives a function that finds the names in which a regular expression of Go's has a match. */
export function openMatcher(names: string[]): (source: string) => Matches {
  const context = createContext({ names });
  const end = performance.now() + TOTAL_TIME_LIMIT;
  return (source) => {
    context.expression = compile(source);
    if (!context.expression) return { problem: 'it is no regular expression that init can read' };
    if (performance.now() > end) return { problem: 'too many before it took too long' };
    try {
      const found: unknown = SEARCH.runInContext(context, { timeout: TIME_LIMIT });
      return { names: names.filter((name) => Array.isArray(found) && found.includes(name)) };
    } catch {
      return { problem: 'it takes too long to match' };
    }
  };
}

/** https://pkg.go.dev/regexp/syntax */
function compile(source: string): RegExp | undefined {
  const [, modes = '', body = ''] = /^(?:\(\?([imsU]+)\))?(.*)$/s.exec(source) ?? [];
  let isForeign = source.length > 1000;
  const text = body.replace(TOKEN, (token) => {
    if (token.startsWith('\\Q')) return token.slice(2).replace(/\\E$/, '').replace(/\W/g, '\\$&');
    const own = SPELLINGS[token] ?? Object.entries(CLASSES).find(([name]) => token === `[:${name}:]`)?.[1];
    isForeign ||= own === undefined && FOREIGN.test(token);
    return own ?? token;
  });
  try {
    return isForeign ? undefined : new RegExp(text, modes.includes('i') ? 'i' : '');
  } catch {
    return undefined;
  }
}
