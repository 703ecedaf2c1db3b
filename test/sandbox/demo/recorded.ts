import { runCli } from '../cli.ts';

export const EXAMPLE = {
  config: 'examples/poolkeeper.yaml',
  event: 'examples/spot-warning.json',
  snapshot: 'examples/snapshot.json',
};

export async function runRecorded() {
  const args = ['replay', EXAMPLE.event, '--snapshot', EXAMPLE.snapshot, '--config', EXAMPLE.config];
  const { code, stdout, stderr } = await runCli(args);
  process.stdout.write(`$ poolkeeper ${args.join(' ')}\n\n${stdout}`);
  process.stderr.write(stderr);
  return code;
}
