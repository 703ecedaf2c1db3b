import { readFileSync } from 'node:fs';
import { describe, test } from 'vitest';
import { runCli } from '../../sandbox/cli.ts';
import { EXAMPLE } from '../../sandbox/demo/recorded.ts';

const RECORDED = ['--snapshot', EXAMPLE.snapshot, '--config', EXAMPLE.config];
const FLEET = 'version: 1\nclusters: [{ name: a, region: eu-west-1 }, { name: a, region: us-east-2, mode: enforce }]';

describe.concurrent('the built CLI, with no network', () => {
  test('replays the example', async ({ expect }) => {
    const { code, json } = await runCli(['replay', EXAMPLE.event, ...RECORDED, '-o', 'json']);
    expect(code).toBe(0);
    expect(json().entries.map(({ action }) => action)).toEqual([
      'record',
      'cordon',
      'detach',
      'evict',
      'evict',
      'evict',
    ]);
  });

  test('goes on past a file that is missing, and exits with 1', async ({ expect }) => {
    const input = Buffer.from(`\ufeff${readFileSync(EXAMPLE.event, 'utf8')}`, 'utf16le');
    const { code, stdout } = await runCli(['replay', 'missing.json', '-', ...RECORDED], { input });
    expect(code).toBe(1);
    expect(stdout).toMatch(/Cannot read missing.json: there is no such file[\s\S]*cordon/);
  });

  test.for(['text', 'json'])('keeps control characters from the terminal in %s', async (format, { expect }) => {
    const input = JSON.stringify({ source: '\u001b[2J\u009b', 'detail-type': 'x' });
    const { stdout } = await runCli(['replay', '-', ...RECORDED, '-o', format], { input });
    expect(stdout).toContain('\\u001b[2J\\u009b');
  });

  test('finds the configuration by flag, then by environment, then in the folder', async ({ expect }) => {
    const env = { POOLKEEPER_CONFIG: EXAMPLE.config };
    const runs = [
      runCli(['validate', '--config', '-'], { env, input: FLEET }),
      runCli(['validate'], { env }),
      runCli(['validate']),
    ];
    expect((await Promise.all(runs)).map(({ stdout }) => stdout)).toEqual([
      expect.stringContaining('eu-west-1/a (observe), us-east-2/a (enforce)'),
      `${EXAMPLE.config} is valid: demo (enforce).\n`,
      expect.stringMatching(/^poolkeeper.yaml is valid[\s\S]*observe mode/),
    ]);
  });

  test('warns of what packaging will refuse, and names rights for a stage', async ({ expect }) => {
    const input = 'version: 1\nclusters: [{ name: a, provision: { launchHooks: [g] } }]';
    expect(await runCli(['validate', '--config', '-'], { input })).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Packaging will refuse'),
    });
    expect((await runCli(['rbac', '--stage', 'prod', '-o', 'json'])).json().items[0].metadata.name).toBe(
      'poolkeeper-prod',
    );
  });

  test('gives the problems of a configuration as JSON', async ({ expect }) => {
    const { code, json } = await runCli(['validate', '--config', '-', '-o', 'json'], {
      input: 'version: 1\nclusters: []',
    });
    expect([code, json()]).toMatchObject([1, { valid: false, problems: [{ line: 2, key: 'clusters' }] }]);
  });

  test.for([
    [['plan', '--config', '-'], 'version: 1\nclustrs: []', 'Did you mean "clusters"?'],
    [['validate', '--config', '-'], '#'.repeat(1024 * 1024 + 1), 'larger than the limit of 1 MiB'],
    [
      ['rbac', '--config', '-', '--cluster', 'a'],
      FLEET,
      'Several clusters are called "a". Choose from: eu-west-1/a, us-east-2/a',
    ],
    [
      ['rbac', '--config', '-'],
      'version: 1\nclusters: [{ name: a, mode: enforce }, { name: b }]',
      'choose one with --cluster: a, b',
    ],
    [['snapshot', '--config', '-', '--out', '-'], FLEET, 'Choose one cluster with --cluster'],
    [['plan', '--snapshot', EXAMPLE.snapshot], '', 'No cluster is called "demo"'],
    [['plan', '--snapshot', '-'], '{"version":2}', 'format version 2'],
    [['apply', '--timeout', 'soon'], '', '--timeout must be a duration'],
    [['replay', '-', '--apply', ...RECORDED], '', 'cannot be used with'],
  ])('refuses bad input with its cause and no stack trace (case %#)', async ([args, input, cause], { expect }) => {
    const { code, stdout, stderr } = await runCli(args, { input });
    expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(cause) });
    expect(stderr).not.toMatch(/^\s+at /m);
  });
});
