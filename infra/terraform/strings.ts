import { randomUUID } from 'node:crypto';
import { InputError } from '../../lib/primitives/errors.ts';

/** Tells our placeholders from text of the configuration that looks like one. It is never written out. */
const MARK = randomUUID();
const PLACEHOLDER = new RegExp(`\\$\\{${MARK} (.*?)\\}`);
const ESCAPES: Record<string, string> = { '"': '\\"', '\\': '\\\\', '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Stands for an expression in the blueprint's strings. The blueprint splits ARNs and writes JSON, so it has no ":" or quote. */
export function toPlaceholder(expression: string): string {
  return `\${${MARK} ${expression}}`;
}

export function hasPlaceholder(text: string): boolean {
  return text.includes(MARK);
}

/** For a message to the user. */
export function showPlaceholders(text: string): string {
  return text.replaceAll(`${MARK} `, '');
}

/** The expression, if the text is one placeholder and nothing else. */
export function parsePlaceholder(text: string): string | undefined {
  const [whole, expression] = PLACEHOLDER.exec(text) ?? [];
  return whole === text ? expression : undefined;
}

/** A quoted HCL string, in which only placeholders are interpolated. */
export function quoteString(text: string): string {
  const parts = text.split(PLACEHOLDER).map((part, index, { length }) => {
    if (index % 2 === 1) return `\${${part}}`;
    // A "$" would escape the interpolation that follows it.
    return index + 1 < length ? escapeText(part).replace(/\$$/, toUnicodeEscape) : escapeText(part);
  });
  return `"${parts.join('')}"`;
}

/** The same data, with a part of each string replaced. */
export function replaceInStrings<Data>(data: Data, part: string, replacement: string): Data {
  return JSON.parse(JSON.stringify(data), (_key, value) =>
    typeof value === 'string' ? value.split(part).join(replacement) : value,
  );
}

// https://developer.hashicorp.com/terraform/language/expressions/strings#escape-sequences
function escapeText(text: string): string {
  if (/\p{Surrogate}/u.test(text))
    throw new InputError(`Terraform cannot hold ${JSON.stringify(text)}, which has half of a character in it.`);
  return (
    text
      // Beyond ASCII too, so that a character is one column wide when keys are aligned.
      .replace(/["\\]|[^ -~]/gu, (character) => ESCAPES[character] ?? toUnicodeEscape(character))
      // So that no run of these can be read as an escape that starts elsewhere.
      .replace(/[$%](?=[$%])/g, toUnicodeEscape)
      .replace(/([$%])\{/g, '$1$1{')
  );
}

function toUnicodeEscape(character: string): string {
  const digits = (character.codePointAt(0) ?? 0).toString(16);
  return digits.length > 4 ? `\\U${digits.padStart(8, '0')}` : `\\u${digits.padStart(4, '0')}`;
}
