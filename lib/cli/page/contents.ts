import type { History } from '../../history/history.ts';
import { previewAll } from '../../planner/preview.ts';
import { toMessage } from '../../primitives/errors.ts';
import type { Evidence } from '../../report/explanation.ts';
import { summarizeNodes } from '../../report/node-status.ts';
import { listShownPools, type ShownPool } from '../../report/pools.ts';
import { type ClusterStatus, summarizeCluster } from '../../report/status.ts';
import type { Estimate } from '../cost/estimate.ts';
import { estimateAll, type FleetCost, sumFleet } from '../cost/fleet.ts';
import { readHistory } from '../history/read.ts';
import type { Readings } from '../readings.ts';
import { showWhile } from '../terminal.ts';
import { type BlockedRow, listBlocked } from './blocked-rows.ts';
import { type MappedNode, mapNodes } from './mapped-nodes.ts';
import { type Forecasts, readForecasts } from './read-forecasts.ts';

const OFFLINE = 'a snapshot has no past. Run the report without --snapshot';

export interface ClusterContents {
  status: ClusterStatus;
  pools: ShownPool[];
  nodes: MappedNode[];
  blocked: BlockedRow[];
}

/** All that the page shows. A part whose source is missing is the text that says why. */
export interface Contents {
  cost: FleetCost;
  clusters: ClusterContents[];
  history: History | string;
  forecasts: Forecasts | string;
}

interface ContentsOptions {
  cluster?: string | undefined;
  stage?: string | undefined;
  since: number;
  timeout: number;
}

export async function gatherContents(
  readings: Readings,
  { cluster, stage, since, timeout }: ContentsOptions,
): Promise<Contents> {
  const { session } = readings;
  const history = session
    ? await readHistory(session.config, { cluster, stage, since, until: Date.now() }).catch(toMessage)
    : OFFLINE;
  const forecasts = session
    ? await showWhile('Reading the signals', readForecasts(session.run().registry.listNamed()))
    : OFFLINE;
  const estimates = await estimateAll(readings.clusters, timeout);
  const clusters = readings.clusters.map((evidence) => describeCluster(evidence, estimates.get(evidence)));
  return { cost: sumFleet(readings, estimates), clusters, history, forecasts };
}

function describeCluster({ snapshot, cluster, now }: Evidence, estimate: Estimate | undefined): ClusterContents {
  const entries = previewAll(snapshot, cluster, now);
  const pools = listShownPools(snapshot, cluster, now, snapshot.scalingData?.prices ?? snapshot.costData?.prices);
  const status = summarizeCluster(snapshot, cluster, entries, now, pools);
  const blocked = listBlocked(status, entries, now);
  const nodes = mapNodes(summarizeNodes(pools, entries), snapshot, { staying: estimate?.staying, blocked });
  return { status, pools, nodes, blocked };
}

export function listMissing({ cost, history, forecasts }: Contents): { part: string; why: string }[] {
  return [
    ...cost.unreachable.map(({ cluster, error }) => ({ part: `cluster ${cluster}`, why: error })),
    ...cost.clusters.flatMap(({ id, priceFailures, scenarios: [first] }) => [
      ...priceFailures.map((why) => ({ part: `prices of ${id}`, why })),
      ...(first?.unavailable ? [{ part: `savings of ${id}`, why: first.unavailable }] : []),
    ]),
    ...(typeof history === 'string' ? [{ part: 'timeline', why: history }] : []),
    ...(typeof forecasts === 'string'
      ? [{ part: 'forecasts', why: forecasts }]
      : forecasts.signals.flatMap(({ name, result }) =>
          typeof result === 'string' ? { part: `forecast of ${name}`, why: result } : [],
        )),
  ];
}
