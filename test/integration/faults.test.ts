import { Referee } from '../faults/referee.ts';
import { countNotes, runTrial } from '../faults/trial.ts';
import { Driver } from '../sandbox/driver.ts';
import { test } from './fixture.ts';

test.concurrent('every invariant holds under faults on the real control plane', { timeout: 400_000 }, async ({
  cluster,
  expect,
}) => {
  const { violations, notes } = await runTrial(cluster, new Driver(cluster), 1);

  expect(violations).toEqual([]);
  expect(Object.keys(countNotes(notes)).length).toBeGreaterThan(5);
});

test('the referee reports a mark that is gone, but not one that is newer than its listing', async ({
  cluster,
  expect,
}) => {
  const [{ node }] = await cluster.machines.group(1);
  const referee = new Referee(cluster, Date.now);
  const marks = new Map([[node, ['rival.example.com/gone']]]);

  const seeing = referee.seeNodes(marks);
  marks.set(node, ['rival.example.com/gone', 'rival.example.com/newer']);
  await seeing;

  expect(referee.violations).toEqual([`${node} has lost rival.example.com/gone`]);
});

test('a sandbox kubelet starts the pod that was bound before it came up', async ({ cluster, expect }) => {
  const { machines, workloads, admin } = cluster;
  const [late, prompt] = await machines.group(2);
  await machines.setReady(late, 'Unknown');
  await admin.create(`${workloads.core}/pods`, {
    metadata: { name: 'early', labels: { app: 'early' } },
    spec: { nodeName: late.node, containers: [{ name: 'main', image: 'none' }] },
  });
  // The kubelets hear of pods in order, so by now they have passed over the first.
  await workloads.pod('later', prompt.node);
  expect(await workloads.running('early')).toEqual([]);

  await machines.setReady(late, 'True');

  await expect.poll(() => workloads.running('early'), { timeout: 30_000 }).toHaveLength(1);
});
