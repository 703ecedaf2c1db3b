import { readFileSync } from 'node:fs';
import { describe, test } from 'vitest';
import { buildProgram } from '../../../lib/cli/program.ts';
import { runCli } from '../../sandbox/cli.ts';
import { EXAMPLE } from '../../sandbox/demo/recorded.ts';

const CONFIG = ['--config', EXAMPLE.config];
const RECORDED = ['--snapshot', EXAMPLE.snapshot, ...CONFIG];
const ESCAPE = '\u001b';

describe.concurrent('output', () => {
  test('has colour only where it is wanted', async ({ expect }) => {
    const has = async (env) => (await runCli(['replay', EXAMPLE.event, ...RECORDED], { env })).stdout.includes(ESCAPE);
    const settings = [{}, { FORCE_COLOR: '1' }, { FORCE_COLOR: '1', NO_COLOR: '1' }];
    expect(await Promise.all(settings.map(has))).toEqual([false, true, false]);
  });

  test.for([['status'], ['replay', EXAMPLE.event]])(
    'of %s fits a narrow terminal, and loses nothing',
    async (args, { expect }) => {
      const [wide, narrow] = await Promise.all(
        [{}, { COLUMNS: '40' }].map((env) => runCli([...args, ...RECORDED], { env })),
      );
      expect(narrow.stdout.split('\n').filter((line) => line.length > 40)).toEqual([]);
      expect(wide.stdout).toMatch(/.{41}/);
      expect(narrow.stdout.replace(/\s/g, '')).toBe(wide.stdout.replace(/\s/g, ''));
    },
  );

  test.for([['status'], ['explain', 'pod', 'web-bd779ff8f-7gg5b']])(
    'of %s holds no control character from a cluster',
    async (args, { expect }) => {
      const input = readFileSync(EXAMPLE.snapshot, 'utf8')
        .replaceAll('.ec2.internal', '\\u001b[2J')
        .replaceAll('demo-general', 'a\\u001b[2J');
      const { stdout } = await runCli([...args, '--snapshot', '-', ...CONFIG], { input });
      expect([stdout.includes(ESCAPE), stdout.includes('\\u001b[2J')]).toEqual([false, true]);
    },
  );

  test('of help opens with examples, and the manual lists every command', async ({ expect }) => {
    const page = readFileSync('docs/cli.md', 'utf8');
    for (const command of buildProgram().commands) {
      let help = '';
      command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
      expect(help).toMatch(new RegExp(`^Examples:\n +poolkeeper ${command.name()}`));
      expect(page).toContain(`\`${command.name()}`);
    }
  });
});
