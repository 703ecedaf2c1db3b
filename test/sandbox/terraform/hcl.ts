// As much of HCL as the modules use, so that `npm test` can read what is written. `npm run terraform` holds it to OpenTofu.

type Evaluate = (scope: object) => unknown;
export interface Body {
  attributes: Record<string, Evaluate>;
  blocks: (Body & { type: string; labels: string[] })[];
}

const attempt = (evaluate: () => unknown, otherwise: () => unknown) => {
  try {
    return evaluate();
  } catch {
    return otherwise();
  }
};

const FUNCTIONS = {
  alltrue: (all) => all.every(Boolean),
  coalesce: (...all) => all.find(Boolean),
  concat: (...lists) => lists.flat(),
  contains: (list, item) => list.includes(item),
  distinct: (list) => [...new Set(list)],
  filebase64sha256: (path) => `the hash of ${path}`,
  jsonencode: (value) => JSON.stringify(value),
  keys: Object.keys,
  length: (list) => list.length,
  lower: (text) => text.toLowerCase(),
  merge: (...maps) => Object.assign({}, ...maps),
  regex: (pattern, text) => text.match(pattern)[0],
  split: (separator, text) => text.split(separator),
  startswith: (text, start) => text.startsWith(start),
  substr: (text, start, length) => text.slice(start, start + length),
  toset: (list) => Object.fromEntries(list.map((item) => [item, item])),
};

/** From the loosest to the tightest. */
const OPERATORS = [
  { '||': (a, b) => a || b },
  { '&&': (a, b) => a && b },
  { '==': (a, b) => a === b, '!=': (a, b) => a !== b },
  { '>': (a, b) => a > b },
];

function read(value, key: string | number) {
  if (value?.[key] === undefined) throw new Error(`There is no "${key}" to read`);
  return value[key];
}

export function parseHcl(text: string): Body {
  let position = 0;
  const match = (pattern: RegExp) => {
    const sticky = Object.assign(new RegExp(pattern, 'y'), { lastIndex: position });
    const found = sticky.exec(text)?.[0];
    position += found?.length ?? 0;
    return found;
  };
  const take = (pattern: RegExp | string) => {
    match(/(\s|#.*)*/);
    return match(typeof pattern === 'string' ? new RegExp(pattern.replace(/\W/g, '\\$&')) : pattern);
  };
  const expect = (pattern: RegExp | string) => {
    const found = take(pattern);
    if (found === undefined) throw new Error(`Expected ${pattern} at: ${text.slice(position, position + 60)}`);
    return found;
  };
  const parseUntil = <Item>(close: RegExp | string, parse: () => Item) => {
    const items: Item[] = [];
    for (; take(close) === undefined; take(',')) items.push(parse());
    return items;
  };
  const NAME = /[A-Za-z_][\w-]*/;

  function parseString(): Evaluate {
    const parts: Evaluate[] = [];
    while (!match(/"/)) {
      if (match(/\$\{/)) {
        parts.push(parseExpression());
        expect('}');
        continue;
      }
      const piece = match(/\$\$\{|%%\{|\\U\w{8}|\\u\w{4}|\\["\\nrt]|(?!%\{)[^\\\n]/);
      if (!piece) throw new Error(`A string is malformed at: ${text.slice(position, position + 60)}`);
      if (piece.startsWith('\\U')) parts.push(() => String.fromCodePoint(Number.parseInt(piece.slice(2), 16)));
      else parts.push(() => (piece.startsWith('\\') ? JSON.parse(`"${piece}"`) : piece.slice(-2)));
    }
    return (scope) => parts.map((part) => part(scope)).join('');
  }

  function parseFor(): Evaluate {
    const [name, , list] = [expect(NAME), expect('in'), parseExpression(), expect(':')];
    const [value, filter] = [parseExpression(), take('if') ? parseExpression() : () => true, expect(']')];
    return (scope) =>
      Object.values(list(scope))
        .map((item) => ({ ...scope, [name]: item }))
        .filter(filter)
        .map(value);
  }

  function parseTerm(): Evaluate {
    if (take('"')) return parseString();
    if (take(/\[\s*for /)) return parseFor();
    if (take('[')) {
      const items = parseUntil(']', parseExpression);
      return (scope) => items.map((item) => item(scope));
    }
    if (take('{')) {
      const pairs = parseUntil('}', () => [take(NAME) ?? parseTerm()({}), expect('=') && parseExpression()]);
      return (scope) => Object.fromEntries(pairs.map(([key, value]) => [key, value(scope)]));
    }
    if (take('!')) {
      const term = parseAccess();
      return (scope) => !term(scope);
    }
    const literal = take(/-?\d+(\.\d+)?|(true|false|null)\b/);
    if (literal) return () => JSON.parse(literal);
    const name = expect(NAME);
    if (!match(/\(/)) return (scope) => read(scope, name);
    const args = parseUntil(')', parseExpression);
    return (scope) => {
      const [first, second] = args.map((arg) => () => arg(scope));
      if (name === 'try') return attempt(first, second);
      if (name === 'can')
        return attempt(
          () => first() !== undefined,
          () => false,
        );
      return read(FUNCTIONS, name)(...args.map((arg) => arg(scope)));
    };
  }

  function parseAccess(): Evaluate {
    const term = parseTerm();
    const steps = match(/(\.\w+|\[\d+\]|\[\*\])*/).match(/\w+|\*/g) ?? [];
    const follow = (value, [step, ...rest]: string[]) => {
      if (step === '*') return [value ?? []].flat().map((item) => follow(item, rest));
      return step === undefined ? value : follow(read(value, step), rest);
    };
    return (scope) => follow(term(scope), steps);
  }

  /** As in Terraform, both sides are evaluated. */
  function parseOperation(level: number): Evaluate {
    if (level === OPERATORS.length) return parseAccess();
    const left = parseOperation(level + 1);
    const operator = Object.keys(OPERATORS[level]).find((each) => take(each));
    if (!operator) return left;
    const right = parseOperation(level);
    return (scope) => OPERATORS[level][operator](left(scope), right(scope));
  }

  function parseExpression(): Evaluate {
    const condition = parseOperation(0);
    if (!take('?')) return condition;
    const [yes, , no] = [parseExpression(), expect(':'), parseExpression()];
    return (scope) => (condition(scope) ? yes : no)(scope);
  }

  function parseBody(close: RegExp | string): Body {
    const body: Body = { attributes: {}, blocks: [] };
    parseUntil(close, () => {
      const type = expect(NAME);
      if (take('=')) body.attributes[type] = parseExpression();
      else body.blocks.push({ type, labels: parseUntil('{', () => String(parseTerm()({}))), ...parseBody('}') });
    });
    return body;
  }

  return parseBody(/$/);
}
