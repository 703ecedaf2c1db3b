import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe } from 'vitest';
import { loadConfig } from '../../lib/config/load.ts';
import { toStateKey } from '../../lib/kube/state.ts';
import { HOUR } from '../../lib/primitives/time.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import { Driver } from '../sandbox/driver.ts';
import { isKubeWrite } from '../sandbox/kube/front.ts';
import { burst, planned, pool, requesting } from '../sandbox/pools.ts';
import { until } from '../sandbox/until.ts';
import { isEviction, marksOf, OUTAGE, STOPPED, test } from './fixture.ts';
import { deployment, queue } from './workloads.ts';

const json = JSON.stringify;
const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
const ALWAYS = { start: '* * * * *', duration: '1d' };

describe.concurrent('seeing', () => {
  test('status and explain tell of pools, pending pods and a blocked drain, and write nothing', async ({
    cluster,
    expect,
  }) => {
    const general = await pool(cluster, 'general', 2, { input: { MinSize: 1, MaxSize: 4 } });
    const [going, staying] = general.machines;
    await cluster.workloads.guardedPod('db', going.node);
    await cluster.workloads.pod('bare', staying.node, requesting({ cpu: '1500m' }));
    await burst(cluster, 'giant', 1, requesting({ cpu: '64' }));
    const [giant] = await cluster.admin.list(`${cluster.workloads.core}/pods?labelSelector=app=giant`);
    cluster.configure({ scaling: true, pools: [general.config] });
    const warning = spotWarning(going.id, { secondsLeft: 119 });
    await cluster.cli(['replay', '-', '--apply', '--timeout', '2s'], { input: json(warning) });
    const writes = () => cluster.kube.writes().length + cluster.aws.writes().length;
    const before = writes();
    const text = async (...args: string[]) => (await cluster.cli(args)).stdout;

    const { totals, clusters } = (await cluster.cli(['status', '-o', 'json'])).json();
    expect(totals).toMatchObject({ clusters: 1, pools: 1, pendingPods: 1, drains: 1 });
    expect(clusters[0]).toMatchObject({
      pools: [{ name: 'general', desired: 2, min: 1, max: 4 }],
      drains: [{ node: going.node, secondsLeft: expect.any(Number), blocked: [{ pod: `${cluster.name}/db` }] }],
    });
    expect(await text('status')).toMatch(/^1 cluster.*general.*\[#+\.+\].*left.*blocked +\S+\/db: .*budget/s);
    expect(await text('explain', 'pod', giant.metadata.name)).toMatch(/no pool's next node would take the pod.*cpu/);
    expect(await text('explain', 'node', going.id)).toContain(`event ${warning.id}`);
    expect(await text('explain', 'node', staying.node)).toContain('too much of the node is requested');
    expect(await text('explain', 'pool', 'general')).toContain('is set to 2, within 1 to 4');
    expect(await cluster.cli(['explain', 'pool', 'generl'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('There is no pool "generl"'),
    });
    expect(writes()).toBe(before);
  });

  test('status --watch reads afresh, outlives a failure, and ends with its reader', async ({ cluster, expect }) => {
    await cluster.machines.group(1);
    cluster.kube.inject(({ path }) => path === '/api/v1/nodes', OUTAGE, 1);

    const { code, stdout } = await cluster.cli(['status', '--watch', '--interval', '1s', '-o', 'json'], { head: 2 });

    expect(stdout.split('\n').map((line) => JSON.parse(line).totals)).toMatchObject([
      { unreachable: 1, nodes: 0 },
      { unreachable: 0, nodes: 1 },
    ]);
    expect(code).toBe(0);
  });

  test('a snapshot holds no secret, and gives the same bytes for the same moment', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    const secret = 'hunter2-hunter2';
    const container = { name: 'app', image: 'app', args: [secret], env: [{ name: 'PASSWORD', value: secret }] };
    await cluster.workloads.pod('web', machine.node, {
      metadata: { annotations: { secret } },
      spec: { containers: [container] },
    });
    const file = `${cluster.configFile}.json`;
    await cluster.cli(['snapshot', '--out', file]);
    const warning = spotWarning(machine.id);
    const at = async (time: number) => {
      const args = ['replay', '-', '--snapshot', file, '--at', new Date(time).toISOString(), '-o', 'json'];
      return (await cluster.cli(args, { input: json(warning), endpoint: 'http://127.0.0.1:1' })).stdout;
    };
    const moment = Date.parse(warning.time) + 5000;

    const first = await at(moment);
    expect(first).toContain(`"target": "${cluster.name}/web"`);
    expect(await at(moment)).toBe(first);
    expect(JSON.parse(await at(moment + HOUR)).entries).toMatchObject([{ reason: 'event-expired' }]);
    expect(readFileSync(file, 'utf8')).not.toContain(secret);
  });
});

describe.concurrent('running it again', () => {
  test('replay reads a folder, goes on past a broken line, and needs --force for the past', async ({
    cluster,
    expect,
  }) => {
    const [fresh, stale] = await cluster.machines.group(2);
    const folder = `${cluster.configFile}.events`;
    mkdirSync(folder);
    writeFileSync(`${folder}/a.jsonl`, `\ufeff{"cut\r\n${json(spotWarning(fresh.id))}\r\n`);
    writeFileSync(`${folder}/b.json`, json(spotWarning(stale.id, { secondsLeft: -3600 })));

    const { code, having } = await planned(cluster, 'replay', folder, '--apply');
    expect([code, having({ status: 'failed' })]).toMatchObject([
      1,
      [{ detail: expect.stringContaining('a.jsonl:1:') }],
    ]);
    expect((await cluster.record(fresh)).phase).toBe('drained');
    expect(marksOf(await cluster.node(stale))).toEqual([]);

    const forced = await cluster.cli(['replay', `${folder}/b.json`, '--apply', '--force']);
    expect(forced).toMatchObject({ code: 0, stderr: expect.stringContaining(`${stale.node} ~ cordon`) });
    expect((await cluster.record(stale)).phase).toBe('drained');
  });

  test('the replay function previews a pass, and carries one out', async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 0);
    cluster.configure({ scaling: true, pools: [{ ...general.config, min: 1 }] });
    const { replay } = (await cluster.deploy(STOPPED)).functions;
    const scaleUp = async (request) => (await replay.invoke(request)).entries.find(({ action }) => action === 'grow');

    expect([await scaleUp({ pass: cluster.name }), await general.desired()]).toMatchObject([{ status: 'planned' }, 0]);
    expect(await scaleUp(json({ pass: cluster.name, apply: true }))).toMatchObject({ status: 'done' });
    expect(await general.desired()).toBe(1);
    await expect(replay.invoke({ pass: 'other' })).rejects.toThrow(`The configuration has: ${cluster.name}`);
  });

  test('redrive lists and filters, and deletes a message only once it has succeeded', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    const { queues, send, peek } = await cluster.deploy(STOPPED);
    const because = (StringValue: string) => ({ 'poolkeeper.cause': { DataType: 'String', StringValue } });
    await send(spotWarning(machine.id), queues.deadLetter, because('Kubernetes answered 403'));
    await send('{"cut', queues.deadLetter, because('not JSON'));
    const redrive = async (...args: string[]) => {
      const result = await cluster.cli([
        'redrive',
        '--dead-letter-queue',
        `${cluster.name}-dead-letters`,
        '-o',
        'json',
        ...args,
      ]);
      return [result.code, ...result.json().messages.map(({ cause, status }) => `${status}: ${cause}`)];
    };

    expect(await redrive()).toEqual([0, 'listed: Kubernetes answered 403', 'listed: not JSON']);
    const [{ MessageId }] = await peek(queues.deadLetter);
    expect(await redrive('--id', MessageId, '--since', '1h')).toEqual([0, 'listed: Kubernetes answered 403']);
    expect(await redrive('--cause', 'json')).toEqual([0, 'listed: not JSON']);
    await sleep(1000);
    expect(await redrive('--since', '1s')).toEqual([0]);
    const mend = cluster.kube.inject(({ method }) => method === 'PATCH', { status: 403, body: 'forbidden' });
    expect(await redrive('--apply', '--match', machine.id)).toEqual([1, 'kept: Kubernetes answered 403']);
    mend();
    expect(await redrive('--apply')).toEqual([1, 'redriven: Kubernetes answered 403', 'kept: not JSON']);
    expect((await cluster.record(machine)).phase).toBe('drained');
    expect((await peek(queues.deadLetter)).map(({ Body }) => Body)).toEqual(['{"cut']);
  });
});

describe.concurrent('stopping', () => {
  test('a pause on a pool stops its drain before the next eviction, until it is lifted', async ({
    cluster,
    expect,
  }) => {
    const [legacy] = [await pool(cluster, 'legacy', 1), await pool(cluster, 'fresh', 1)];
    const [machine] = legacy.machines;
    await cluster.workloads.pod('db', machine.node, { metadata: { annotations: { [SAFE_TO_EVICT]: 'true' } } });
    cluster.configure({ pools: [{ ...legacy.config, decommission: true }] });
    const driver = new Driver(cluster);
    const letThrough = cluster.kube.inject(isEviction, { status: 429, body: '{}' });
    await driver.until('an eviction is tried', () => cluster.kube.calls.some(isEviction));

    expect(await cluster.cli(['pause', 'pool', 'lgacy', '--all'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('has no pool "lgacy"'),
    });
    expect((await cluster.cli(['pause', 'pool', 'legacy', '--note', 'incident'])).code).toBe(0);
    letThrough();
    await driver.rounds(3);
    expect(await cluster.workloads.namesOn(machine.node)).toEqual(['db']);
    expect(marksOf(await cluster.node(machine))).toEqual([]);
    expect((await cluster.cli(['status'])).stdout).toMatch(/paused.*incident/);
    expect(driver.notifications.map(({ stage }) => stage)).not.toContain('finished');

    await cluster.cli(['resume', 'legacy']);
    await driver.until('the pool is empty', async () => (await legacy.members()).length === 0);
  });

  test('a pause on a workload holds its replicas and no other, and explain says so', async ({ cluster, expect }) => {
    const signals = [(await queue(cluster, 6)).signal];
    const held = await deployment(cluster, 'held', 1, { signals });
    const free = await deployment(cluster, 'free', 1, { signals });
    const driver = new Driver(await cluster.configure({ workloads: [held.config, free.config] }).grant());

    await cluster.cli(['pause', 'workload', 'held', '--note', 'migration']);
    await driver.pass();
    expect([await held.replicas(), await free.replicas()]).toEqual([1, 3]);
    expect((await cluster.cli(['explain', 'workload', 'held'])).stdout).toMatch(/paused.*migration/s);

    await cluster.cli(['resume', 'workload', 'held']);
    await driver.pass();
    expect(await held.replicas()).toBe(3);
  });

  test('--all names the cluster that it could not reach, and stops interruptions only when asked', async ({
    cluster,
    other,
    expect,
  }) => {
    const [first, second] = await cluster.machines.group(2);
    const { publish, logged } = await cluster.deploy();
    other.configure({}, { name: cluster.name });
    other.kube.inject(() => true, OUTAGE);

    const paused = await other.cli(['pause', '--all']);
    expect([paused.code, paused.stderr]).toEqual([1, `NOT paused: ${other.name}\n`]);
    await publish(spotWarning(first.id));
    await cluster.reaches(first, 'drained');

    // Neither a file with another name nor a plain pause after it takes away from it.
    const input = json({ version: 1, name: 'copy', mode: 'enforce', clusters: [{ name: cluster.name }] });
    await cluster.cli(['pause', '--interruptions', '--config', '-'], { input });
    await cluster.cli(['pause']);
    await publish(spotWarning(second.id));
    await logged({ node: second.node, reason: 'paused' });
    expect((await cluster.node(second)).spec.unschedulable).toBeUndefined();

    await cluster.cli(['resume', '--all']);
    await cluster.reaches(second, 'drained');
  });

  test('release previews, then restores, wakes, completes hooks and unmarks, and passes leave it so', async ({
    cluster,
    expect,
  }) => {
    const sized = { input: { MinSize: 1 } };
    const [legacy, night] = [await pool(cluster, 'legacy', 1, sized), await pool(cluster, 'night', 1, sized)];
    const hooked = await pool(cluster, 'hooked', 1);
    const [[old], [held]] = [legacy.machines, hooked.machines];
    for (const { id, node } of [old, held]) await cluster.workloads.guardedPod(id, node);
    const before = [await legacy.described(), await night.described()];
    const sleeping = { ...night.config, signals: [{ window: { ...ALWAYS, max: 0 } }] };
    cluster.configure({ pools: [{ ...legacy.config, decommission: true }, sleeping] });
    const driver = new Driver(cluster);
    await driver.until('one sleeps', async () => (await night.desired()) === 0);
    await cluster.machines.hold(held, 'terminate');
    await driver.until('the hook is held', () => cluster.record(held));

    const refused = await planned(cluster, 'release', '--yes');
    expect([refused.code, refused.entries]).toMatchObject([1, [{ node: held.node, reason: 'unfinished' }]]);
    await cluster.admin.delete(`${cluster.workloads.core}/pods/${held.id}`, { gracePeriodSeconds: 0 });

    const declined = await cluster.cli(['release'], { input: 'no\n' });
    expect([declined.code, (await legacy.described()).min]).toEqual([1, 0]);
    for (const step of ['restore', 'wake', 'complete-hook', 'unmark']) expect(declined.stderr).toContain(step);

    const input = readFileSync(cluster.configFile, 'utf8').replace('enforce', 'observe');
    expect((await cluster.cli(['release', '--yes', '--config', '-'], { input })).code).toBe(1);

    expect((await planned(cluster, 'release', '--yes')).code).toBe(0);
    await driver.rounds(2);
    expect([await legacy.described(), await night.described(), await night.desired()]).toEqual([...before, 1]);
    const node = await cluster.node(old);
    expect([marksOf(node), node.spec.taints]).toEqual([[], undefined]);
    await until('the held instance has gone on', () => cluster.machines.stateOf(held) === 'terminated');
  });

  test("release waits for a running pass, and keeps another deployment's request", async ({ cluster, expect }) => {
    const general = await pool(cluster, 'general', 1);
    cluster.configure({ scaling: true, pools: [general.config] });
    const { owner } = (await loadConfig(cluster.configFile)).clusters[0];
    const requestedBy = (who: string) =>
      json({ version: 1, seenAt: new Date(), request: { kind: 'NodeGroup', name: who, owner: who, at: new Date() } });
    const data = { [toStateKey('ours')]: requestedBy(owner), [toStateKey('theirs')]: requestedBy('another') };
    await cluster.admin.create(`${cluster.workloads.core}/configmaps`, {
      metadata: { name: 'poolkeeper-state' },
      data,
    });
    const leases = `/apis/coordination.k8s.io/v1/namespaces/${cluster.name}/leases`;
    const holder = { holderIdentity: 'a pass', renewTime: new Date().toISOString().replace('Z', '000Z') };
    await cluster.admin.create(leases, {
      metadata: { name: 'poolkeeper' },
      spec: { ...holder, leaseDurationSeconds: 30 },
    });
    const leaseCalls = () => cluster.kube.calls.filter(({ path }) => path.includes('/leases'));
    cluster.kube.calls.length = 0;

    const releasing = planned(cluster, 'release', '--yes');
    await until('it has waited', () => leaseCalls().length >= 3);
    expect(leaseCalls().filter(isKubeWrite)).toEqual([]);
    await cluster.admin.patch(`${leases}/poolkeeper`, { spec: { holderIdentity: null } });

    expect((await releasing).code).toBe(0);
    expect([await cluster.poolState('ours'), await cluster.poolState('theirs')]).toMatchObject([
      undefined,
      { request: { owner: 'another' } },
    ]);
  });
});
