import { FUNCTIONS } from '../../infra/blueprint/functions.ts';
import { sumBy } from '../../lib/primitives/collections.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { pool } from '../sandbox/pools.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import { median, rounded } from './figures.ts';

const STOPPED = { pollers: { interruption: 0, work: 0 } };
const MINUTES = 730 * 60;
/** Dollars in us-east-1, before any free tier. */
const PRICE = { gigabyteSecond: 0.0000133334, invocation: 0.2e-6, sqsRequest: 0.4e-6, logGigabyte: 0.5 };
/**
 * Lambda keeps five long polls open on a queue, and as few as two on a quiet one.
 * https://docs.aws.amazon.com/lambda/latest/dg/services-sqs-scaling.html
 */
const POLLERS = [2, 5];
/** Each lasts 20 seconds, and there are two queues. */
const POLLS_A_MINUTE = 3 * 2;
/** What Lambda itself logs of an invocation. */
const PLATFORM_LOG_BYTES = 400;

/** The median of nine invocations of a warm function. */
async function measureInvocation(cluster: Cluster, { output }, invoke: () => Promise<unknown>) {
  const runs = [];
  for (let run = 0; run < 10; run += 1) {
    const counts = () => [
      cluster.kube.calls.length,
      cluster.aws.calls.length,
      output.join('\n').length,
      performance.now(),
    ];
    const before = counts();
    await invoke();
    runs.push(counts().map((count, index) => count - before[index]));
  }
  const [kube, aws, logBytes, ms] = [0, 1, 2, 3].map((index) =>
    Math.round(median(runs.slice(1).map((run) => run[index]))),
  );
  return { ms, kube, aws, logBytes };
}

/** Each pass is in a batch of its own. */
function measurePass(cluster: Cluster, deployment, isQuick: boolean) {
  return measureInvocation(cluster, deployment, () => {
    const time = new Date();
    const work = { version: 1, type: 'pass', cluster: cluster.name, time, since: isQuick ? time : undefined };
    return deployment.functions.reconcile.invoke({
      Records: [{ messageId: 'pass', body: JSON.stringify(work), attributes: {} }],
    });
  });
}

function monthlyCost({ ms, logBytes }, memorySize: number) {
  const each = (ms / 1000) * (memorySize / 1024) * PRICE.gigabyteSecond + PRICE.invocation;
  return MINUTES * (each + ((logBytes + PLATFORM_LOG_BYTES) / 1e9) * PRICE.logGigabyte);
}

/** Passes are sent ten at a time, and each is received and deleted by itself. */
function computeBill(minute: object[], schedule: { ms: number; logBytes: number }, clusters: number, pollers: number) {
  const sends = Math.ceil((clusters * minute.length) / 10);
  const requests = pollers * POLLS_A_MINUTE + sends + 2 * clusters * minute.length;
  return rounded(
    MINUTES * requests * PRICE.sqsRequest +
      monthlyCost({ ...schedule, ms: sends * schedule.ms }, FUNCTIONS.schedule.memorySize) +
      clusters * sumBy(minute, (pass) => monthlyCost(pass, FUNCTIONS.reconcile.memorySize)),
  );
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
      if (name === 'scaling') {
        passes.quick = await measurePass(cluster, deployment, true);
        passes.schedule = await measureInvocation(cluster, deployment, () => deployment.functions.schedule.invoke({}));
      }
      const [failure] = deployment.logs({ status: 'failed' });
      await deployment.stop();
      if (failure) throw new Error(failure.detail);
    }
    console.log('The passes of an idle cluster');
    console.table(passes);

    console.log('Dollars a month, without metrics, dashboard and alarms');
    const minutes = {
      interruptions: [passes.interruptions],
      scaling: [passes.scaling, ...Array(5).fill(passes.quick)],
    };
    const rows = Object.entries(minutes).flatMap(([name, minute]) =>
      POLLERS.map((pollers) => [
        `${name}, ${pollers} pollers`,
        Object.fromEntries(
          [1, 100].map((size) => [`clusters: ${size}`, computeBill(minute, passes.schedule, size, pollers)]),
        ),
      ]),
    );
    console.table(Object.fromEntries(rows));
  } finally {
    await cluster.stop();
    await sandbox.stop();
  }
}
