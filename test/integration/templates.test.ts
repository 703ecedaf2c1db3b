import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { Poolkeeper, PoolkeeperMember } from 'poolkeeper/cdk';
import { describe, test } from 'vitest';
import { requirePrograms } from '../sandbox/programs.ts';
import { fullConfig, HUB, MEMBER, manyClusters } from '../sandbox/stacks/configs.ts';
import { newStack, packageWithOsls, runOffline, scratchFolder, synthesize } from '../sandbox/stacks/synthesize.ts';
import { comparable, resolveTemplate } from '../sandbox/stacks/template.ts';

/** The pinned cfn-lint is older than this property. CDK's validation knows it. */
const isOutdated = (finding: string) => /:E3002:.*'WarmUpConfiguration' was unexpected/.test(finding);

/** What cfn-lint finds. W3005 is about a DependsOn that is merely redundant, which both tools add by themselves. */
async function cfnLint(...files: string[]) {
  const options = ['--ignore-checks', 'W3005', '--format', 'parseable', '--template', ...files];
  const output = await runOffline(requirePrograms().python3, [
    '-c',
    'from cfnlint.runner import main; main()',
    ...options,
  ]).then(
    () => '',
    ({ stdout, stderr }) => stdout + stderr || 'cfn-lint failed',
  );
  return output
    .split('\n')
    .filter((finding) => finding && !isOutdated(finding))
    .join('\n');
}

describe('serverless.yml and CDK', () => {
  test('describe the same hub, which passes cfn-lint', async (context) => {
    const { expect } = context;
    const [folder, config] = [scratchFolder(context), fullConfig('same')];
    config.clusters.push(...manyClusters(15));
    for (const [index, name] of ['prod', 'rest', 'rest'].entries())
      config.clusters[index].alarmTopicArns = [`arn:aws:sns:${HUB.region}:${HUB.account}:${name}`];
    const names = { interruptionQueue: 'flag-interruptions', deadLetterQueue: 'flag-dead' };
    const stack = newStack(folder);
    new Poolkeeper(stack, 'Poolkeeper', { config, stage: 'prod', ...names });
    const [cdk, osls] = [
      synthesize(stack),
      await packageWithOsls(folder, { config, params: names, args: ['--stage', 'prod'] }),
    ];
    const { ofType } = resolveTemplate(osls.template);

    expect(comparable(resolveTemplate(osls.template))).toEqual(comparable(resolveTemplate(cdk.template)));
    expect(await cfnLint(cdk.file, osls.file)).toBe('');

    expect(ofType('SQS::Queue')).toMatchObject([
      {
        QueueName: 'flag-interruptions',
        SqsManagedSseEnabled: true,
        VisibilityTimeout: 30,
        RedrivePolicy: { maxReceiveCount: 25 },
      },
      { QueueName: 'file-work', SqsManagedSseEnabled: true, VisibilityTimeout: 35 },
      { QueueName: 'flag-dead', SqsManagedSseEnabled: true, MessageRetentionPeriod: 14 * 86_400 },
    ]);
    for (const { PolicyDocument } of ofType('SQS::QueuePolicy')) {
      const [tls, ...allowed] = PolicyDocument.Statement;
      expect(tls).toMatchObject({ Effect: 'Deny', Condition: { Bool: { 'aws:SecureTransport': 'false' } } });
      for (const arn of allowed.flatMap(({ Condition }) => Condition.ArnEquals['aws:SourceArn']))
        expect(arn).toMatch(/:rule\/same-prod[-/]/);
    }
    const runtime = { Runtime: 'nodejs24.x', Architectures: ['arm64'] };
    expect(ofType('Lambda::Function')).toMatchObject([
      runtime,
      { ...runtime, RecursiveLoop: 'Allow' },
      runtime,
      runtime,
    ]);
    for (const mapping of ofType('Lambda::EventSourceMapping')) {
      expect([mapping.FunctionResponseTypes, mapping.MaximumBatchingWindowInSeconds]).toEqual([
        ['ReportBatchItemFailures'],
        undefined,
      ]);
    }
    expect(ofType('Logs::LogGroup').map(({ RetentionInDays }) => RetentionInDays)).toEqual([90, 90, 90, 90]);
    for (const { Targets } of ofType('Events::Rule')) expect(Targets[0].DeadLetterConfig.Arn).toMatch(/:flag-dead$/);
    expect([ofType('EKS::AccessEntry').length, ofType('AutoScaling::LifecycleHook').length]).toEqual([1, 32]);
    expect(ofType('IAM::ManagedPolicy')).not.toEqual([]);
  });

  test('describe the same member, which passes cfn-lint', async (context) => {
    const [folder, config] = [scratchFolder(context), fullConfig('same')];
    const stack = newStack(folder, MEMBER);
    new PoolkeeperMember(stack, 'Member', { config, hub: HUB });
    const params = { account: MEMBER.account, hubAccount: HUB.account, hubRegion: HUB.region };
    const args = ['--config', 'serverless.member.yml', '--region', MEMBER.region];
    const [cdk, osls] = [synthesize(stack), await packageWithOsls(folder, { config, params, args })];

    context
      .expect(comparable(resolveTemplate(osls.template, MEMBER)))
      .toEqual(comparable(resolveTemplate(cdk.template, MEMBER)));
    context.expect(await cfnLint(cdk.file, osls.file)).toBe('');
  });

  test('work as the repository ships them', async (context) => {
    const folder = scratchFolder(context);
    const { file, artifact, template } = await packageWithOsls(folder);
    await runOffline('npx', ['tsx', 'app.ts'], { cwd: 'examples/cdk', env: { CDK_OUTDIR: folder } });

    const files = unzipSync(readFileSync(artifact));
    for (const { Handler, Environment } of resolveTemplate(template).ofType('Lambda::Function')) {
      context.expect(Object.keys(files)).toContain(Handler.replace('.handler', '.mjs'));
      context
        .expect(Buffer.from(files[Environment.Variables.POOLKEEPER_CONFIG]))
        .toEqual(readFileSync('poolkeeper.yaml'));
    }
    context.expect(await cfnLint(file, join(folder, 'Poolkeeper.template.json'))).toBe('');
  });

  test.for([
    [{ params: { workQueue: 'a b' } }, 'up to 80 letters'],
    [{ params: { config: 'missing.yaml' } }, 'Cannot read missing.yaml'],
    [{ params: { workqueue: 'a' } }, 'There is no parameter "workqueue"'],
    [{ config: { version: 1, clustres: [] } }, 'Did you mean "clusters"?'],
  ])('osls package refuses %j, with no stack trace', async ([options, cause], context) => {
    const { message } = await packageWithOsls(scratchFolder(context), options).catch((error) => error);

    context.expect(message).toContain(cause);
    context.expect(message).not.toMatch(/^\s+at /m);
  });
});
