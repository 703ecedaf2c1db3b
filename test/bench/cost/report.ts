import type { Entry } from '../../../lib/planner/plan.ts';
import { groupBy, listDistinct, sumBy } from '../../../lib/primitives/collections.ts';
import { toPrintable } from '../../../lib/text/printable.ts';
import { rounded } from '../figures.ts';
import { INSTANCE_TYPES } from './instance-types.ts';
import { findLowerBound } from './lower-bound.ts';
import { getPrice } from './pools.ts';
import type { Outcome } from './trial.ts';
import type { Phase, Workload } from './workloads.ts';

type Instances = Outcome['instances'];

const sumPrices = (instances: Instances) => sumBy(instances, ({ price }) => price);
const toPercent = (share: number) => `${Math.round(100 * share)}%`;
const describeEntry = ({ action, reason, detail }: Entry) => `${action} (${reason})${detail ? `: ${detail}` : ''}`;

/** How much of the cpu one spot pool, which is a type in a zone, could take with it. */
function findLargestShare(instances: Instances) {
  const sumCpu = (some: Instances) => sumBy(some, ({ type }) => type.vcpu);
  const spotPools = [...groupBy(instances, ({ type, zone }) => `${type.name} ${zone}`).values()];
  return Math.max(0, ...spotPools.map((own) => sumCpu(own) / sumCpu(instances)));
}

export function toRow(workload: Workload, { peak, trough }: Record<Phase, Outcome>) {
  const offerings = INSTANCE_TYPES.flatMap((type) =>
    workload.zones.map((zone) => ({ ...type, price: getPrice(workload, type, zone) })),
  );
  const showBoth = (show: (outcome: Outcome) => unknown) => [peak, trough].map(show).join(', ');
  return {
    peak: rounded(sumPrices(peak.instances)),
    'peak bound': rounded(findLowerBound(workload, 'peak', offerings)),
    trough: rounded(sumPrices(trough.instances)),
    'trough bound': rounded(findLowerBound(workload, 'trough', offerings)),
    evictions: showBoth(({ evictions }) => evictions),
    nodes: showBoth(({ instances }) => instances.length),
    pending: showBoth(({ pending }) => pending),
    passes: showBoth(({ passes, isAtRest }) => (isAtRest ? passes : 'no rest')),
    ...(workload.capacityType === 'spot' && {
      'largest share': showBoth(({ instances }) => toPercent(findLargestShare(instances))),
    }),
  };
}

export function printTroubles({ troubles }: Outcome) {
  for (const line of listDistinct(troubles.map((entry) => `${entry.status}: ${describeEntry(entry)}`)).slice(0, 10))
    console.error(`  ${toPrintable(line)}`);
}

export function printPass({ entries, instances }: { entries: Entry[]; instances: Instances }) {
  const kinds = groupBy(entries, ({ action, reason }) => (action === 'hold' ? reason : `${action} (${reason})`));
  const counts = [...kinds].map(([kind, own]) => `${own.length} ${kind}`).join(', ');
  console.error(`  $${sumPrices(instances).toFixed(2)} on ${instances.length} nodes after ${counts || 'nothing'}`);
  for (const { detail } of entries.filter(({ action, reason }) => action === 'hold' && reason === 'consolidation'))
    console.error(`    ${detail}`);
}

export function printNodes({ instances }: Outcome) {
  const rows = instances.map(({ type: { name, allocatable }, zone, node }) => ({
    type: name,
    zone,
    pods: node.apps.length,
    cpu: toPercent(1 - node.free.cpu / allocatable.cpu),
    memory: toPercent(1 - node.free.memory / allocatable.memory),
  }));
  console.table(rows.sort((a, b) => a.type.localeCompare(b.type, 'en', { numeric: true })));
}
