import type { VNode } from 'preact';
import { describeModes } from '../../config/jobs.ts';
import { groupBy, listDistinct } from '../../primitives/collections.ts';
import { formatPercent } from '../../primitives/format.ts';
import { formatHourly, formatMonthly } from '../../report/cost.ts';
import type { ClusterCost } from '../cost/estimate.ts';
import { formatCount } from '../format.ts';
import { Legend } from './chart.tsx';
import type { ClusterContents, Contents } from './contents.ts';
import type { MappedNode } from './mapped-nodes.ts';
import { findState, NodePanel, STATES } from './node-panel.tsx';
import { Section } from './parts.tsx';

/** A cluster with more has small tiles, without names. */
const MAX_NAMED = 120;
const NO_ZONE = 'no zone';

export function NodeMap({ clusters, cost }: Contents): VNode {
  const states = Object.entries(STATES).map(([state, label]): [string, string, string] => [
    state,
    label,
    `tile-${state}`,
  ]);
  return (
    <Section id="nodes">
      <a class="skip" href="#cost">
        Skip the nodes
      </a>
      <Legend items={[['cpu', 'cpu requested', 'bar'], ['memory', 'memory requested', 'bar'], ...states]} />
      <p class="note screen">Open a node to see its pods, and why it stays.</p>
      {clusters.map((cluster, index) => (
        <ClusterMap {...cluster} index={index} cost={cost.clusters[index]} />
      ))}
    </Section>
  );
}

function ClusterMap({
  status,
  nodes,
  index,
  cost,
}: ClusterContents & { index: number; cost: ClusterCost | undefined }): VNode {
  const zones = listDistinct(nodes.map(({ zone = NO_ZONE }) => zone)).sort();
  const ids = new Map(nodes.map((node, serial) => [node, `node-${index}-${serial}`]));
  const { currency = 'USD', time = '' } = cost ?? {};
  const describePool = (name: string, { length }: MappedNode[]): string => {
    const [pool, priced] = [
      status.pools.find((each) => each.name === name),
      cost?.pools.find((each) => each.name === name),
    ];
    const range = pool?.desired === undefined ? '' : ` (${pool.min} to ${pool.max})`;
    const amount = priced?.hourly
      ? `, ${formatMonthly(priced.hourly, currency)} a month, ${formatPercent(priced.idle / priced.hourly)} idle`
      : '';
    return `${formatCount(length, 'node')}${range}${amount}`;
  };
  const empty = status.pools.filter((pool) => pool.nodes === 0).map(({ name }) => name);
  return (
    <>
      <h3>
        {status.id} <small>{describeModes(status)}</small>
      </h3>
      {[...groupBy(nodes, ({ pool }) => pool)].map(([pool, own]) => (
        <details open class={`card pool ${nodes.length > MAX_NAMED ? 'dense' : ''}`}>
          <summary>
            <strong>{pool}</strong> <span class="note">{describePool(pool, own)}</span>
          </summary>
          <div class="zones" style={{ '--zones': Math.min(zones.length, 4) }}>
            {zones.map((zone) => {
              const local = own.filter((node) => (node.zone ?? NO_ZONE) === zone);
              return (
                <div class={local.length > 0 ? 'zone' : 'zone vacant'}>
                  <h4>{zone}</h4>
                  <div class="tiles">
                    {local.map((node) => (
                      <Tile node={node} id={ids.get(node)} currency={currency} />
                    ))}
                  </div>
                </div>
              );
            })}
          </div>
        </details>
      ))}
      {empty.length > 0 && <p class="note">Pools without nodes: {empty.join(', ')}.</p>}
      {nodes.map((node) => (
        <NodePanel node={node} id={ids.get(node)} currency={currency} time={time} />
      ))}
    </>
  );
}

function Tile({ node, id, currency }: { node: MappedNode; id: string | undefined; currency: string }): VNode {
  const { name, instanceType, capacityType, hourly, requested } = node;
  const [state, price] = [findState(node), hourly === undefined ? 'no price' : formatHourly(hourly, currency)];
  const kind = [instanceType, capacityType === 'spot' && 'spot'].filter(Boolean).join(' ');
  const use = `cpu ${formatPercent(requested.cpu)}, memory ${formatPercent(requested.memory)}`;
  const label = [name, kind, price, use, state && STATES[state]].filter(Boolean).join(', ');
  return (
    <button type="button" class={`tile ${state ?? ''}`} popovertarget={id} title={label} aria-label={label}>
      <span class="name">{name.split('.')[0]}</span>
      <span class="kind">{kind}</span>
      <span class="price">{price}</span>
      <i class="cpu" style={{ '--share': formatPercent(requested.cpu) }} />
      <i class="memory" style={{ '--share': formatPercent(requested.memory) }} />
    </button>
  );
}
