import type { ScalablePool } from '../../cluster/node-pool.ts';
import { measureShifted } from '../../cluster/node-pool.ts';
import { isPresent, type Pod } from '../../cluster/pod.ts';
import { type Resources, subtractResources, sumResources } from '../../cluster/resources.ts';
import { weighNodes } from '../../cluster/state-node.ts';
import type { Signal } from '../../config/schema.ts';
import { sumBy } from '../../primitives/collections.ts';
import { type Extent, toCarry } from '../arithmetic.ts';
import type { Recommendation, SignalSource } from './source.ts';
import { roundForDisplay } from './source.ts';

export const followReserved: SignalSource = ({ reserved }) =>
  reserved && {
    recommend: ({ pool, extent }) =>
      pool ? recommendForRequests(reserved, pool.pool, pool.listPendingPods(), extent) : [],
  };

/** One for each resource that has a target. */
function recommendForRequests(
  targets: NonNullable<Signal['reserved']>,
  pool: ScalablePool,
  pending: Pod[],
  extent: Extent,
): Recommendation[] {
  const { nodes, scaling } = pool;
  const { template, room } = scaling;
  const usable = nodes.filter(({ condition, shift }) => condition === 'usable' && !shift);
  const sumRequests = (pods: Pod[]): Resources => sumResources(pods.map(({ requirements }) => requirements.requests));
  const workloads = sumRequests([...nodes.flatMap(({ pods }) => pods.filter(isPresent)), ...pending]);
  const averagePerNode = (resource: string, ofNext: Resources, ofEach: Resources[]): number =>
    usable.length > 0 ? sumBy(ofEach, (each) => each[resource] ?? 0) / usable.length : (ofNext[resource] ?? 0);
  const weight = usable.length > 0 ? weighNodes(usable) / usable.length : scaling.weight;
  const fixtures = usable.map(({ pods }) => sumRequests(pods.filter(({ kind }) => kind !== 'ordinary')));

  return Object.entries(targets).flatMap(([resource, percent]): Recommendation | [] => {
    if (percent === undefined) return [];
    const signal = `reserved ${resource}`;
    const whole = averagePerNode(
      resource,
      template.allocatable,
      usable.map(({ node }) => node.allocatable),
    );
    // Every new node brings its DaemonSets along, so they come off its share and are not part of the load.
    const fixed = averagePerNode(resource, subtractResources(template.allocatable, room), fixtures);
    const share = (whole * percent) / 100 - fixed;
    if (share <= 0)
      return { signal, finding: `DaemonSets alone request ${percent}% of a node`, silence: 'signal-failed' };
    const load = workloads[resource] ?? 0;
    const value = usable.length > 0 ? (100 * (load / usable.length + fixed)) / whole : undefined;
    const finding = `${value === undefined ? 'no node is Ready' : `${roundForDisplay(value)}%`}, against ${percent}%`;
    return {
      signal,
      finding,
      value,
      wants: toCarry((load / share) * weight + (load > 0 ? measureShifted(pool) : 0), extent),
    };
  });
}
