import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { spotWarning } from '../sandbox/aws/events.ts';
import { runCli } from '../sandbox/cli.ts';
import { DRAIN_MARKS, isPatch, marksOf, test } from './fixture.ts';

const warningFor = ({ id }) => ({ input: JSON.stringify(spotWarning(id)) });

describe.concurrent('the CLI', () => {
  test('previews an event, then applies it and follows the drain to its end', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', machine.node, { shutdownSeconds: 1 });

    const preview = await cluster.cli(['replay', '-', '--detailed-exitcode'], warningFor(machine));
    expect(preview.code).toBe(2);
    expect(preview.stdout).toContain(`${cluster.name} / ${machine.group} / ${machine.node} (${machine.id})`);
    expect(preview.stdout).toContain(`- evict ${cluster.name}/web`);
    expect(cluster.kube.writes()).toEqual([]);

    const applied = await cluster.cli(['replay', '-', '--apply', '-o', 'json'], warningFor(machine));
    expect(applied.code).toBe(0);
    expect(applied.json().entries.map(({ action }) => action)).toEqual([
      'record',
      'cordon',
      'detach',
      'evict',
      'drained',
      'hold',
    ]);
    expect(applied.stderr).toContain('cordon');
    expect(await cluster.workloads.namesOn(machine.node)).toEqual([]);
    expect(marksOf(await cluster.node(machine))).toEqual(DRAIN_MARKS);
  });

  test('gives up at --timeout, shows the rest in a plan, and finishes it with apply', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    const release = await cluster.workloads.guardedPod('db', machine.node);
    expect(await cluster.cli(['plan', '--detailed-exitcode'])).toMatchObject({ code: 0, stdout: 'No changes.\n' });

    const cutShort = await cluster.cli(['replay', '-', '--apply', '--timeout', '3s'], warningFor(machine));
    expect(cutShort.code).toBe(1);
    expect(cutShort.stdout).toMatch(/db blocked .*disruption budget db[\s\S]*not finished/);

    const writes = cluster.kube.writes().length;
    const plan = await cluster.cli(['plan', '--detailed-exitcode']);
    expect(plan).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(/evict .*db .*refused so far: The disruption budget db/),
    });
    expect(cluster.kube.writes()).toHaveLength(writes);

    await release();
    expect((await cluster.cli(['apply'])).code).toBe(0);
    expect(await cluster.record(machine)).toMatchObject({ phase: 'drained' });
  });

  test('gives the functions a head start on a drain that they are running', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    const deployment = await cluster.deploy({ pollers: { work: 0 } });
    await deployment.publish(spotWarning(machine.id));
    await cluster.reaches(machine, 'draining');
    const { due } = await cluster.record(machine);

    expect((await cluster.cli(['apply'])).code).toBe(0);

    expect(cluster.kube.calls.filter(isPatch)[1].at).toBeGreaterThanOrEqual(Date.parse(due) + 5000);
    expect(await cluster.record(machine)).toMatchObject({ phase: 'drained' });
  });

  test('records a snapshot without secrets, from which it decides as it does live', async ({ cluster, expect }) => {
    const [machine, held] = await cluster.machines.group(2);
    const containers = [{ name: 'app', image: 'app', env: [{ name: 'PASSWORD', value: 'hunter2' }] }];
    await cluster.workloads.pod('web', machine.node, { spec: { containers } });
    await cluster.machines.hold(held, 'launch');
    const file = join(cluster.sandbox.processes.folder, 'snapshot.json');
    const offline = (args: string[], options = {}) =>
      runCli([...args, '--snapshot', file, '--config', cluster.configFile], options);

    expect((await cluster.cli(['snapshot', '--out', file])).code).toBe(0);

    expect(readFileSync(file, 'utf8')).not.toContain('hunter2');
    const warning = warningFor(machine);
    const [live, recorded] = [await cluster.cli(['replay', '-'], warning), await offline(['replay', '-'], warning)];
    expect(recorded).toMatchObject({ code: 0, stdout: live.stdout });
    const plan = await offline(['plan']);
    expect(plan.stdout).toContain('complete-hook poolkeeper-launch');
    expect(plan.stdout).toBe((await cluster.cli(['plan'])).stdout);
  });

  test('says when observe mode is why nothing changed, under rights that only read', async ({ cluster, expect }) => {
    const [machine, held] = await cluster.machines.group(2);
    await cluster.workloads.pod('web', machine.node);
    await cluster.machines.hold(held, 'terminate');
    const rbac = await cluster.configure({ mode: 'observe' }).cli(['rbac']);
    const renamed = rbac.stdout
      .replaceAll('name: poolkeeper', 'name: observers')
      .replaceAll('namespace: poolkeeper', `namespace: ${cluster.name}`);
    await cluster.admin.applyRbac(parseAllDocuments(renamed).map((document) => document.toJS()));
    cluster.sandbox.controlPlane.webhook.clusters.set(cluster.name, 'observers');

    for (const args of [['plan'], ['apply'], ['replay', '-'], ['replay', '-', '--apply']]) {
      const { code, stdout } = await cluster.cli(args, warningFor(machine));
      expect({ code, stdout }).toEqual({
        code: 0,
        stdout: expect.stringMatching(/cordon[\s\S]*held back by observe mode[\s\S]*mode: enforce/),
      });
    }
    expect(cluster.kube.writes()).toEqual([]);
    expect(cluster.aws.calls.filter(({ action }) => !action.startsWith('Describe'))).toEqual([]);

    const enforcing = await cluster.configure().cli(['replay', '-', '--apply'], warningFor(machine));
    expect(enforcing).toMatchObject({ code: 1, stdout: expect.stringMatching(/403.*poolkeeper rbac/) });
  });
});
