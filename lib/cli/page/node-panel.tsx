import type { VNode } from 'preact';
import { GIBIBYTE, MEBIBYTE } from '../../cluster/quantity.ts';
import { formatPercent } from '../../primitives/format.ts';
import { formatHourly, formatMonthly } from '../../report/cost.ts';
import { formatCount, formatRange } from '../format.ts';
import type { MappedNode } from './mapped-nodes.ts';
import { toSentence } from './parts.tsx';

export const STATES = { troubled: 'blocked or not Ready', going: 'going', spare: 'could go' };

export function findState({ ready, blocked, isGoing, outlook }: MappedNode): keyof typeof STATES | undefined {
  if (!ready || blocked.length > 0) return 'troubled';
  if (isGoing) return 'going';
  return outlook?.goes ? 'spare' : undefined;
}

interface PanelProps {
  node: MappedNode;
  id: string | undefined;
  currency: string;
  time: string;
}

export function NodePanel({ node, id, currency, time }: PanelProps): VNode {
  const {
    name,
    instanceId,
    pool,
    zone,
    instanceType,
    capacityType,
    hourly,
    requested,
    ready,
    isGoing,
    why,
    blocked,
    outlook,
    pods,
  } = node;
  const facts = {
    Pool: [pool, zone].filter(Boolean).join(', in '),
    Instance: [instanceId, instanceType, capacityType].filter(Boolean).join(', ') || 'none',
    Price:
      hourly === undefined
        ? 'not known'
        : `${formatHourly(hourly, currency)}, ${formatMonthly(hourly, currency)} a month`,
    Requested: `${formatPercent(requested.cpu)} of its cpu, ${formatPercent(requested.memory)} of its memory`,
    Age: `${formatRange(node.createdAt, time)}, and ${ready ? '' : 'not '}Ready`,
  };
  return (
    <div popover="auto" id={id} class="panel" role="dialog" aria-label={name}>
      <button type="button" class="close" popovertarget={id} popovertargetaction="hide" autofocus>
        Close
      </button>
      <h3>{name}</h3>
      <p>
        <strong>{isGoing ? 'It goes' : 'It stays'}:</strong> {toSentence(why, { isCapital: false })}
      </p>
      {blocked.map((row) => (
        <p class="bad">
          {toSentence(row.why)} {row.fix && toSentence(row.fix)}
        </p>
      ))}
      {outlook && (
        <p>
          <strong>
            With the settings under Cost, it would {outlook.goes ? 'go' : 'stay'}
            {outlook.why ? ':' : '.'}
          </strong>{' '}
          {outlook.why && toSentence(outlook.why, { isCapital: false })}
        </p>
      )}
      <dl>
        {Object.entries(facts).map(([term, text]) => (
          <>
            <dt>{term}</dt>
            <dd>{text}</dd>
          </>
        ))}
      </dl>
      <table>
        <thead>
          <tr>
            <th scope="col">{formatCount(pods.length, 'pod')}</th>
            <th scope="col">cpu</th>
            <th scope="col">memory</th>
          </tr>
        </thead>
        <tbody>
          {pods.map((pod) => (
            <tr class={pod.isDaemon ? 'note' : undefined}>
              <td>{pod.name}</td>
              <td>{pod.cpu / 1000}</td>
              <td>{formatBytes(pod.memory)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function formatBytes(bytes: number): string {
  return bytes >= GIBIBYTE ? `${Number((bytes / GIBIBYTE).toFixed(1))} GiB` : `${Math.round(bytes / MEBIBYTE)} MiB`;
}
