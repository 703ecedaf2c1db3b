import { expect, test } from 'vitest';
import { decodeText } from '../../../lib/text/decode.ts';
import { printable } from '../../../lib/text/printable.ts';

const TEXT = 'name: größe\nb: 1\n';

test.each([
  ['a byte order mark', Buffer.from(`\ufeff${TEXT}`)],
  ['CRLF', Buffer.from(TEXT.replaceAll('\n', '\r\n'))],
  ['no-break spaces', Buffer.from(TEXT.replaceAll(' ', '\u00a0'))],
  ['CR', Buffer.from(TEXT.replaceAll('\n', '\r'))],
  ['UTF-16LE', Buffer.from(`\ufeff${TEXT}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\ufeff${TEXT}`, 'utf16le').swap16()],
  ['UTF-16 with no mark', Buffer.from(TEXT, 'utf16le')],
])('a file with %s reads as a clean one', (_name, bytes) => {
  expect(decodeText(bytes)).toBe(TEXT);
});

test('control characters are spelled out, and other text is kept', () => {
  expect(printable('a\u001b[0m\n\u009b\u202eé😀')).toBe('a\\u001b[0m\\u000a\\u009b\\u202eé😀');
});
