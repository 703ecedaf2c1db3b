import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { toPrintable } from '../../../lib/text/printable.ts';
import { MIB, readText, readTextSync } from '../../../lib/text/read.ts';

const TEXT = 'name: größe\u00a02\r\nb: 1\n';

test.each([
  ['UTF-8', Buffer.from(TEXT)],
  ['UTF-8 with a byte order mark', Buffer.from(`\ufeff${TEXT}`)],
  ['UTF-16LE', Buffer.from(`\ufeff${TEXT}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\ufeff${TEXT}`, 'utf16le').swap16()],
])('a file in %s is read with every character as it is', async (_name, bytes) => {
  const folder = mkdtempSync(join(tmpdir(), 'poolkeeper-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'file');
  writeFileSync(file, bytes);

  expect([await readText(file, MIB), readTextSync(file, MIB)]).toEqual([TEXT, TEXT]);
});

test('control characters are spelled out, and other text is kept', () => {
  expect(toPrintable('a\u001b[0m\n\u009b\u202eé😀')).toBe('a\\u001b[0m\\u000a\\u009b\\u202eé😀');
});
