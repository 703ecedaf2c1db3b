import { copyFileSync, writeFileSync } from 'node:fs';
import { spotWarning } from '../aws/events.ts';
import type { Cluster } from '../cluster.ts';
import type { Programs } from '../programs.ts';
import { Sandbox } from '../sandbox.ts';
import { until } from '../until.ts';
import { EXAMPLE } from './recorded.ts';
import { short, Timeline } from './timeline.ts';

const REPLICAS = 6;

/** With `record`, also saves the cluster and the event as the example that runs without the sandbox. */
export async function runLive(programs: Programs, { record }: { record: boolean }) {
  console.log('Starting etcd, kube-apiserver, the controller manager, the scheduler and moto on 127.0.0.1...');
  const sandbox = await Sandbox.start(programs);
  try {
    const cluster = await sandbox.cluster('demo');
    await showDrain(cluster, record).finally(() => cluster.stop());
  } finally {
    await sandbox.stop();
  }
}

async function showDrain(cluster: Cluster, record: boolean) {
  const { machines, workloads } = cluster;
  const showPods = async () => {
    for (const machine of machines.all().filter((each) => machines.stateOf(each) === 'running')) {
      console.log(`  ${short(machine.node).padEnd(20)} ${(await workloads.namesOn(machine.node)).join('  ')}`);
    }
  };
  copyFileSync(EXAMPLE.config, cluster.configFile);
  const [doomed] = await machines.group(2);
  await workloads.controller('Deployment', 'web', REPLICAS, { startupSeconds: 1.5, shutdownSeconds: 1 });
  await workloads.budget('web', { maxUnavailable: 1 });
  const deployment = await cluster.deploy();
  console.log(
    `\nThe Deployment "web" has ${REPLICAS} pods on two spot nodes. Its disruption budget lets one go at a time.\n`,
  );
  await showPods();

  if (record) await cluster.cli(['snapshot', '--out', EXAMPLE.snapshot]);
  const warning = spotWarning(doomed.id);
  if (record) writeFileSync(EXAMPLE.event, `${JSON.stringify(warning, undefined, 2)}\n`);

  console.log();
  const timeline = new Timeline(cluster, deployment);
  await timeline.skipPresent();
  timeline.tell('EventBridge', `spot warning: EC2 takes ${short(doomed.node)} (${doomed.id}) in 120s`);
  await deployment.publish(warning);
  await until('the node is drained and its pods run elsewhere', async () => {
    const done =
      deployment.logs({ action: 'drained' }).length > 0 && (await workloads.running('web')).length === REPLICAS;
    await timeline.catchUp();
    return done;
  });

  await machines.terminate(doomed);
  console.log(`\nWhen EC2 takes the instance, all ${REPLICAS} pods are running elsewhere:\n`);
  await showPods();
}
