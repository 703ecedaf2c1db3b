import { setTimeout as sleep } from 'node:timers/promises';
import type * as z from 'zod';
import { roundPrice } from '../../cluster/prices.ts';
import { duration } from '../../config/values.ts';
import { previewAll } from '../../planner/preview.ts';
import { sumBy } from '../../primitives/collections.ts';
import { formatTime } from '../../primitives/time.ts';
import { summarizeNodes } from '../../report/node-status.ts';
import { listShownPools, NO_POOL } from '../../report/pools.ts';
import { type ClusterStatus, summarizeCluster } from '../../report/status.ts';
import { flag } from '../options.ts';
import { printJson } from '../output.ts';
import { createReader, type Readings } from '../readings.ts';
import { type FleetStatus, renderStatus } from '../render-status.ts';
import { planOptions } from './plan.ts';

const CLEAR_SCREEN = '\x1b[H\x1b[2J';

export const statusOptions = planOptions.extend({ nodes: flag, watch: flag, interval: duration });

export async function showStatus(options: z.output<typeof statusOptions>): Promise<number> {
  const read = await createReader(options, { needsPrices: options.nodes });
  // A reader such as `head` ends the watch by going away.
  process.stdout.once('error', () => process.exit());
  for (;;) {
    const fleet = summarizeFleet(await read(), options.nodes);
    if (options.output === 'json') printJson(fleet, { isOneLine: options.watch });
    else if (!options.watch) console.log(renderStatus(fleet));
    else console.log(process.stdout.isTTY ? CLEAR_SCREEN + renderStatus(fleet) : `${renderStatus(fleet)}\n`);
    if (!options.watch) return fleet.unreachable.length > 0 ? 1 : 0;
    await sleep(options.interval);
  }
}

function summarizeFleet({ clusters: read, unreachable }: Readings, listsNodes: boolean): FleetStatus {
  const clusters = read.map(({ snapshot, cluster, now, prices }): ClusterStatus => {
    const entries = previewAll(snapshot, cluster, now);
    const pools = listShownPools(snapshot, cluster, now);
    const status = summarizeCluster(snapshot, cluster, entries, now, pools);
    if (!listsNodes) return status;
    const priced = prices ? listShownPools(snapshot, cluster, now, prices) : pools;
    return { ...status, currency: status.currency ?? prices?.currency, nodeList: summarizeNodes(priced, entries) };
  });
  const sumOver = (count: (cluster: ClusterStatus) => number): number => sumBy(clusters, count);
  const total = {
    hourly: roundPrice(sumOver(({ cost }) => cost?.hourly ?? 0)),
    unpricedNodes: sumOver(({ cost, nodes }) => cost?.unpricedNodes ?? nodes),
  };
  const totals = {
    clusters: clusters.length + unreachable.length,
    unreachable: unreachable.length,
    pools: sumOver(({ pools }) => pools.filter(({ name }) => name !== NO_POOL).length),
    nodes: sumOver(({ nodes }) => nodes),
    ready: sumOver(({ ready }) => ready),
    pendingPods: sumOver(({ pendingPods }) => pendingPods),
    drains: sumOver(({ drains }) => drains.length),
    pauses: sumOver(({ pauses }) => pauses.length),
    cost: clusters.some(({ cost }) => cost) ? total : undefined,
  };
  return { version: 1, time: formatTime(read[0]?.now ?? Date.now()), totals, clusters, unreachable };
}
