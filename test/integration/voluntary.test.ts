import { describe } from 'vitest';
import { maintenance, rebalanceRecommendation, spotWarning } from '../sandbox/aws/events.ts';
import { until } from '../sandbox/until.ts';
import { DRAIN_MARKS, isAction, isDelete, LOAD_BALANCER_LABEL, marksOf, test } from './fixture.ts';

const HOUR = 3_600_000;

describe.concurrent('the budget for work that can wait', () => {
  test('lets a zone-wide rebalance take a tenth of the nodes, and does not hold up a spot warning', async ({
    cluster,
    expect,
  }) => {
    const machines = await cluster.machines.group(20);
    const zone = machines.slice(0, 8);
    const phases = () => Promise.all(zone.map(async (machine) => (await cluster.record(machine))?.phase));
    const settings = { interruptions: { policies: { rebalance: 'drain' } } };
    const deployment = await cluster.configure(settings).deploy({ pollers: { interruption: 2, work: 3 } });

    await Promise.all(zone.map(({ id }) => deployment.publish(rebalanceRecommendation(id))));
    await until('two are drained and the rest wait', async () => {
      const waiting = new Set(deployment.logs({ reason: 'waiting-for-budget' }).map(({ node }) => node));
      return waiting.size >= 6 && deployment.logs({ action: 'drained' }).length >= 2;
    });
    const settled = await phases();
    expect(settled.toSorted()).toEqual([...Array(2).fill('drained'), ...Array(6).fill('queued')]);
    expect(deployment.logs({ action: 'cordon' })).toHaveLength(2);

    const urgent = zone[settled.indexOf('queued')];
    expect(marksOf(await cluster.node(urgent))).toEqual(['label']);
    await deployment.publish(spotWarning(urgent.id));
    await cluster.reaches(urgent, 'drained');

    await cluster.machines.terminate(zone[settled.indexOf('drained')]);
    await until(
      'the free slot is taken',
      () => deployment.logs({ action: 'cordon', reason: 'rebalance-recommendation' }).length === 3,
    );
  });
});

describe.concurrent('work that can wait', () => {
  const interruptions = (settings: object) => ({ interruptions: { budget: 100, ...settings } });

  test("never overrides a disruption budget, and is undone when the interruption does not come, but for others' marks", async ({
    cluster,
    expect,
  }) => {
    const [plain, marked] = await cluster.machines.group(2);
    await cluster.workloads.guardedPod('db', plain.node, { spec: { terminationGracePeriodSeconds: 7200 } });
    const before = await cluster.admin.patch(`/api/v1/nodes/${marked.node}`, {
      metadata: { labels: { [LOAD_BALANCER_LABEL]: 'true' } },
      spec: { unschedulable: true, taints: [{ key: 'theirs', effect: 'NoSchedule' }] },
    });
    const deployment = await cluster.configure(interruptions({ policies: { rebalance: 'drain' } })).deploy();

    await deployment.publish(rebalanceRecommendation(plain.id), rebalanceRecommendation(marked.id));
    await deployment.logged({ status: 'blocked' });
    expect(marksOf(await cluster.node(plain))).toEqual(DRAIN_MARKS);
    await cluster.reaches(marked, 'drained');
    await deployment.pollers.work.stop();
    for (const machine of [plain, marked]) {
      await cluster.editRecord(machine, (record) => ({
        ...record,
        causes: [{ ...record.causes[0], expiresAt: new Date() }],
      }));
    }
    deployment.pollers.work.start();
    await Promise.all([cluster.cli(['apply']), cluster.reaches(plain, undefined), cluster.reaches(marked, undefined)]);

    expect(marksOf(await cluster.node(plain))).toEqual([]);
    const after = await cluster.node(marked);
    expect([after.spec, after.metadata.labels, after.metadata.annotations]).toEqual([
      before.spec,
      before.metadata.labels,
      undefined,
    ]);
    expect(await cluster.workloads.running('db')).toHaveLength(1);
    expect(cluster.kube.calls.filter(isDelete)).toEqual([]);
  });

  test('with the cordon policy moves no pod', async ({ cluster, expect }) => {
    const [machine] = await cluster.machines.group(1);
    await cluster.workloads.pod('web', machine.node);
    const deployment = await cluster.configure(interruptions({ policies: { rebalance: 'cordon' } })).deploy();

    await deployment.publish(rebalanceRecommendation(machine.id));
    await deployment.logged({ reason: 'cordon-only' });
    await cluster.cli(['apply']);

    expect(marksOf(await cluster.node(machine))).toEqual(['cordon', 'taint', 'label']);
    expect(await cluster.workloads.running('web')).toHaveLength(1);
  });

  test('with the replace policy gets new capacity, then drains, then terminates', async ({ cluster, expect }) => {
    const [old] = await cluster.machines.group(1);
    await cluster.workloads.controller('Deployment', 'web', 1);
    let atTermination: object | undefined;
    cluster.aws.inject(isAction('TerminateInstances'), async () => {
      atTermination = { phase: (await cluster.record(old)).phase, pods: await cluster.workloads.namesOn(old.node) };
    });
    cluster.machines.joining = false;
    const deployment = await cluster.configure(interruptions({ policies: { rebalance: 'replace' } })).deploy();

    await deployment.publish(rebalanceRecommendation(old.id));
    const fresh = await until('a replacement is launched', () => cluster.machines.all()[1]);
    await cluster.machines.join(fresh, { ready: 'False' });
    await cluster.takesSteps(old, 2);
    expect(await cluster.workloads.running('web')).toMatchObject([{ spec: { nodeName: old.node } }]);
    await cluster.machines.setReady(fresh, 'True');
    await deployment.logged({ action: 'terminate', status: 'done' });

    expect(atTermination).toEqual({ phase: 'terminating', pods: [] });
    expect(await cluster.machines.describeGroup(old)).toEqual({ desired: 1, members: [fresh.id] });
    expect(await cluster.workloads.running('web')).toMatchObject([{ spec: { nodeName: fresh.node } }]);
  });

  test('drains for maintenance an hour ahead, not weeks ahead, and forgets what Health closes', async ({
    cluster,
    expect,
  }) => {
    const [soon, distant] = await cluster.machines.group(2);
    await cluster.workloads.pod('web', distant.node);
    const deployment = await cluster.configure(interruptions({})).deploy();
    const [start, distantStart] = [Math.floor((Date.now() + HOUR + 8000) / 1000) * 1000, Date.now() + 14 * 24 * HOUR];

    await deployment.publish(maintenance([soon.id], start), maintenance([distant.id], distantStart));
    await cluster.reaches(soon, 'drained');

    expect(Date.parse(deployment.logs({ action: 'cordon' })[0].timestamp)).toBeGreaterThanOrEqual(start - HOUR);
    expect(marksOf(await cluster.node(distant))).toEqual(['label']);
    expect(distantStart - HOUR - Date.parse((await cluster.record(distant)).due)).toBeLessThan(1000);
    expect(await cluster.workloads.running('web')).toHaveLength(1);

    await deployment.publish(maintenance([soon.id, distant.id], start, { statusCode: 'closed' }));
    for (const machine of [soon, distant]) {
      await cluster.reaches(machine, undefined);
      expect(marksOf(await cluster.node(machine))).toEqual([]);
    }
  });
});
