import { isKubeWrite } from '../sandbox/kube/front.ts';
import { START } from './clock.ts';

const SHORT = 30;

/** What has happened, in order: the plot and the faults, what the functions have logged, and who has had the Lease. */
export function listEvents(notes, entries, calls) {
  const logged = entries.map(({ time, by, status, action, reason, pool, node, instanceId, target, detail }) => ({
    time,
    instanceId,
    what: [by, status === 'done' ? '' : status, action, node ?? pool, target, `(${reason})`, detail]
      .filter(Boolean)
      .join(' '),
    isChange: status === 'done',
  }));
  const leases = calls
    .filter((call) => call.path.includes('/leases') && isKubeWrite(call) && call.status < 300)
    .map(({ at, caller, body }) => ({
      time: at,
      what: `${caller.name} ${body.spec.holderIdentity ? 'takes' : 'releases'} the Lease`,
    }));
  return [...notes, ...logged, ...leases].sort((a, b) => a.time - b.time);
}

/** The last events that name a node, an instance or the Lease that a violation does, or else the last changes. */
export function shortenTrace(events, violations: string[]) {
  const names = violations.join(' ').match(/ip-[\w-]+|i-\d+|Lease/g) ?? [];
  const bearing = events.filter(({ what, instanceId, isChange }) =>
    names.length > 0 ? names.some((name) => name === instanceId || what.includes(name)) : isChange,
  );
  // A wait is logged by every step.
  const withoutCaller = ({ what }) => what.replace(/^f\d+ /, '');
  return bearing
    .filter((event, index) => index === 0 || withoutCaller(event) !== withoutCaller(bearing[index - 1]))
    .slice(-SHORT);
}

export function formatTrace(events) {
  return events
    .map(({ time, what }) => `${((time - START) / 1000).toFixed(3).padStart(9)}s  ${what.split('\n')[0].slice(0, 200)}`)
    .join('\n');
}
