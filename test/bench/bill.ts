import { FUNCTIONS } from '../../infra/blueprint/functions.ts';
import { sumBy } from '../../lib/primitives/collections.ts';
import { pool } from '../integration/pools.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import { median, rounded } from './figures.ts';

const STOPPED = { pollers: { interruption: 0, work: 0 } };
const MINUTES = 730 * 60;
/** Dollars in us-east-1, before any free tier. */
const PRICE = { gigabyteSecond: 0.0000133334, invocation: 0.2e-6, sqsRequest: 0.4e-6, logGigabyte: 0.5 };
/** Lambda keeps up to five long polls of 20 seconds open on each of the two queues. */
const IDLE_POLLS = 2 * 5 * 3;
/** What Lambda itself logs of an invocation. */
const PLATFORM_LOG_BYTES = 400;

/** The median of nine passes by a warm function, each in a batch of its own. */
async function measurePass(cluster: Cluster, { functions, output }, isQuick: boolean) {
  const runs = [];
  for (let run = 0; run < 10; run += 1) {
    const counts = () => [
      cluster.kube.calls.length,
      cluster.aws.calls.length,
      output.join('\n').length,
      performance.now(),
    ];
    const before = counts();
    const work = {
      version: 1,
      type: 'pass',
      cluster: cluster.name,
      time: new Date(),
      since: isQuick ? new Date() : undefined,
    };
    await functions.reconcile.invoke({ Records: [{ messageId: 'pass', body: JSON.stringify(work), attributes: {} }] });
    runs.push(counts().map((count, index) => count - before[index]));
  }
  const [kube, aws, logBytes, ms] = [0, 1, 2, 3].map((index) =>
    Math.round(median(runs.slice(1).map((run) => run[index]))),
  );
  return { ms, kube, aws, logBytes };
}

function monthlyCost({ ms, logBytes }, memorySize: number) {
  const each = (ms / 1000) * (memorySize / 1024) * PRICE.gigabyteSecond + PRICE.invocation;
  return MINUTES * (each + ((logBytes + PLATFORM_LOG_BYTES) / 1e9) * PRICE.logGigabyte);
}

/** What an idle cluster of 20 nodes and 500 pods costs, from the durations and calls of its passes. */
export async function measureBill() {
  const sandbox = await Sandbox.start();
  const cluster = await sandbox.cluster();
  try {
    const general = await pool(cluster, 'general', 20, { input: { MinSize: 20 }, node: { resources: { cpu: '4' } } });
    await cluster.workloads.controller('Deployment', 'web', 500);
    const passes = {};
    const stack = await cluster.deploy(STOPPED);
    for (const [name, settings] of Object.entries({
      interruptions: {},
      scaling: { scaling: true, pools: [general.config] },
    })) {
      const deployment = await cluster.configure(settings).deploy({ ...STOPPED, stack });
      passes[name] = await measurePass(cluster, deployment, false);
      if (name === 'scaling') passes.quick = await measurePass(cluster, deployment, true);
      const [failure] = deployment.logs({ status: 'failed' });
      await deployment.stop();
      if (failure) throw new Error(failure.detail);
    }
    console.log('The passes of an idle cluster');
    console.table(passes);

    // Each pass is sent, received and deleted. The schedule function is taken to run for a whole second.
    const costOf = (pass) => monthlyCost(pass, FUNCTIONS.reconcile.memorySize) + 3 * MINUTES * PRICE.sqsRequest;
    const fixed =
      MINUTES * IDLE_POLLS * PRICE.sqsRequest + monthlyCost({ ms: 1000, logBytes: 0 }, FUNCTIONS.schedule.memorySize);
    const billOf = (minute: object[]) => ({
      '1 cluster': rounded(fixed + sumBy(minute, costOf)),
      '100 clusters': rounded(fixed + 100 * sumBy(minute, costOf)),
    });
    console.log('Dollars a month, without metrics, dashboard and alarms');
    console.table({
      interruptions: billOf([passes.interruptions]),
      scaling: billOf([passes.scaling, ...Array(5).fill(passes.quick)]),
    });
  } finally {
    await cluster.stop();
    await sandbox.stop();
  }
}
