import { join } from 'node:path';
import { spotWarning } from '../sandbox/aws/events.ts';
import { runCli } from '../sandbox/cli.ts';
import { MEMBER, MEMBER_ROLE } from '../sandbox/stacks/configs.ts';
import { until } from '../sandbox/until.ts';
import { isAction, isPatch, marksOf, OUTAGE, test } from './fixture.ts';

test.concurrent('one deployment serves two API servers of one name, one of them through a role', async ({
  cluster,
  sandbox,
  expect,
  onTestFinished,
}) => {
  const member = await sandbox.startMember(MEMBER.account);
  const namesake = await member.cluster(cluster.name);
  onTestFinished(() => namesake.stop().finally(() => member.stop()));
  cluster.aws.members.set(MEMBER.account, namesake.aws);
  const [[near, nearSpare], [far, farSpare]] = [await cluster.machines.group(2), await namesake.machines.group(2)];
  await cluster.workloads.pod('web', near.node);
  await namesake.workloads.pod('web', far.node);
  const elsewhere = { name: cluster.name, region: 'eu-west-1' };
  const deployment = await cluster
    .writeConfig({ clusters: [elsewhere, { name: cluster.name, roleArn: MEMBER_ROLE }, { name: cluster.name }] })
    .deploy();

  await deployment.send({ ...spotWarning(far.id), account: MEMBER.account });
  await deployment.publish(spotWarning(near.id));

  expect(await deployment.logged({ action: 'drained', node: near.node })).toMatchObject({ cluster: cluster.name });
  expect(await deployment.logged({ action: 'drained', node: far.node })).toMatchObject({
    cluster: `${MEMBER.account}/${cluster.name}`,
  });
  for (const [own, doomed, spare] of [
    [cluster, near, nearSpare],
    [namesake, far, farSpare],
  ]) {
    expect(await own.workloads.namesOn(doomed.node)).toEqual([]);
    expect(marksOf(await own.node(spare))).toEqual([]);
    expect(own.machines.all()).toHaveLength(3);
    expect(new Set(own.kube.calls.filter(isPatch).map(({ path }) => path))).toEqual(
      new Set([`/api/v1/nodes/${doomed.node}`]),
    );
  }
  expect(await cluster.node(far)).toBeUndefined();

  const { checks } = (
    await cluster.cli(['doctor', '-o', 'json', '--cluster', `${MEMBER.account}/${cluster.name}`])
  ).json();
  expect(checks.at(-1)).toMatchObject({
    check: 'forwarding',
    status: 'failed',
    fix: expect.stringContaining('member stack'),
  });

  cluster.aws.inject(isAction('AssumeRole'), OUTAGE);
  deployment.functions.interruption.kill();
  await deployment.send({ ...spotWarning(farSpare.id), account: MEMBER.account });
  await deployment.publish(spotWarning(nearSpare.id));
  await cluster.reaches(nearSpare, 'drained');
  expect(marksOf(await namesake.node(farSpare))).toEqual([]);
});

test.concurrent('a selector covers the clusters with its tags, unless they have an entry of their own', async ({
  cluster: untagged,
  sandbox,
  expect,
  onTestFinished,
}) => {
  const tags = { fleet: untagged.name };
  const [selected, listed] = [await sandbox.cluster(undefined, tags), await sandbox.cluster(undefined, tags)];
  onTestFinished(() => Promise.all([selected.stop(), listed.stop()]));
  const [[inSelected, idle], [inListed], [inUntagged]] = await Promise.all([
    selected.machines.group(2),
    listed.machines.group(1),
    untagged.machines.group(1),
  ]);
  const deployment = await selected
    .writeConfig({ clusters: [{ selector: tags }, { name: listed.name, region: 'us-east-1', mode: 'observe' }] })
    .deploy();

  await deployment.publish(...[inSelected, inListed, inUntagged].map(({ id }) => spotWarning(id)));

  expect(await deployment.logged({ action: 'drained', status: 'done' })).toMatchObject({
    cluster: selected.name,
    node: inSelected.node,
  });
  await deployment.logged({ reason: 'not-our-instance', instanceId: inUntagged.id });
  await deployment.logged({ status: 'observed', instanceId: inListed.id });
  expect([...listed.kube.writes(), ...untagged.kube.calls]).toEqual([]);

  await selected.machines.hold(idle, 'launch');
  const file = join(sandbox.processes.folder, `${selected.name}.json`);
  await selected.cli(['snapshot', '--cluster', selected.name, '--out', file]);
  const plan = await runCli(['plan', '--snapshot', file, '--config', selected.configFile]);
  expect(plan.stdout).toContain('complete-hook poolkeeper-launch');
  expect((await selected.cli(['apply', '--cluster', untagged.name])).stderr).toContain('No cluster is called');

  await deployment.functions.schedule.invoke({});
  await until(
    "the selected cluster's pass completes the hook",
    () => selected.aws.lifecycle.holding(idle.id).length === 0,
  );
});
