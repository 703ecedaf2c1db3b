import { Command, Option } from 'commander';
import type * as z from 'zod';
import { DEFAULT_STAGE } from '../../infra/blueprint/names.ts';
import manifest from '../../package.json' with { type: 'json' };
import { apply, applyOptions } from './commands/apply.ts';
import { decommission, decommissionOptions } from './commands/decommission.ts';
import { doctor, doctorOptions } from './commands/doctor.ts';
import { init, initOptions } from './commands/init.ts';
import { plan, planOptions } from './commands/plan.ts';
import { rbac, rbacOptions } from './commands/rbac.ts';
import { replay, replayOptions } from './commands/replay.ts';
import { snapshot, snapshotOptions } from './commands/snapshot.ts';
import { validate } from './commands/validate.ts';
import { commonOptions, parseOptions } from './options.ts';

const EXAMPLES = `
Examples:
  poolkeeper init                          write a first configuration
  poolkeeper rbac | kubectl apply -f -     give Poolkeeper the rights that it needs
  poolkeeper doctor --stage prod           check a deployment
  poolkeeper plan                          show what a pass would do
  poolkeeper replay event.json             show what an event would do
  poolkeeper replay event.json --apply     do it, and follow the drain
  poolkeeper decommission legacy           preview, ask, then empty a pool
`;

export function program(): Command {
  const root = new Command('poolkeeper')
    .description('Looks after the node pools of EKS clusters.')
    .version(manifest.version)
    .addOption(new Option('--config <file>', 'the configuration').env('POOLKEEPER_CONFIG').default('poolkeeper.yaml'))
    .option('--cluster <name>', 'only this cluster')
    .addOption(
      new Option('-o, --output <format>', 'the format of the result').choices(['text', 'json']).default('text'),
    )
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', EXAMPLES);

  const command = <Schema extends z.ZodType>(
    usage: string,
    description: string,
    schema: Schema,
    action: (options: z.output<Schema>, args: string[]) => Promise<number>,
  ): Command => {
    const subcommand = root.command(usage).description(description);
    return subcommand.action(async () => {
      process.exitCode = await action(parseOptions(schema, subcommand.optsWithGlobals()), subcommand.args);
    });
  };
  const offline = new Option('--snapshot <file>', 'decide from a recorded cluster, without the network');
  const detailed = new Option('--detailed-exitcode', 'exit with 2 when changes are pending');
  const timeout = new Option('--timeout <duration>', 'how long to follow drains').default('10m');

  command('init', 'write a first configuration from the clusters in this region', initOptions, init).option(
    '--force',
    'replace an existing file',
  );
  command('validate', 'check the configuration, offline', commonOptions, validate);
  command('rbac', 'print the Kubernetes rights that the configuration needs', rbacOptions, rbac).option(
    '--stage <stage>',
    "name the objects for this stage, to keep them apart from another's",
  );
  command('doctor', 'check a deployment, and say how to mend it', doctorOptions, doctor)
    .option('--stage <stage>', 'the stage that was deployed', DEFAULT_STAGE)
    .option('--interruption-queue <name>', 'if a parameter or a prop set it')
    .option('--work-queue <name>', 'if a parameter or a prop set it')
    .option('--dead-letter-queue <name>', 'if a parameter or a prop set it');
  command('snapshot', 'record a cluster', snapshotOptions, snapshot).requiredOption(
    '--out <file>',
    'where to write it',
  );
  command('plan', 'show what a pass would do', planOptions, plan).addOption(offline).addOption(detailed);
  command('apply', 'carry out a pass, and follow its drains', applyOptions, apply)
    .addOption(timeout)
    .addOption(detailed);
  command('replay <files...>', 'show what events would do ("-" is standard input)', replayOptions, replay)
    .addOption(new Option('--apply', 'do it, and follow the drains').conflicts('snapshot'))
    .addOption(offline)
    .addOption(timeout)
    .addOption(detailed);
  command('decommission [names...]', 'retire a pool or one node, after a preview', decommissionOptions, decommission)
    .usage('[options] [pool|node] <name>')
    .option('-y, --yes', 'do not ask')
    .option('--cancel', 'withdraw the request, give the nodes back and restore the limits')
    .addOption(new Option('--orphans', 'confirm the orphans that hold more than half of the nodes').conflicts('cancel'))
    .addOption(new Option('--timeout <duration>', 'how long to follow it').default('1h'));
  return root;
}
