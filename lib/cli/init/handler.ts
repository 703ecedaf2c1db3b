import { interruptions } from '../../config/interruptions.ts';
import { compareBy } from '../../primitives/collections.ts';
import { SECOND } from '../../primitives/time.ts';
import type { Flags } from './flags.ts';
import { EXPLANATIONS } from './handler-flags.ts';
import { type Findings, Translation } from './translation.ts';
import { BOOLEAN, parseGoBoolean, parseGoInteger, SECONDS } from './values.ts';

export interface FoundHandler {
  name: string;
  flags: Flags;
}

const DEFAULTS = interruptions.parse({});
const QUEUE_MODE = 'enable-sqs-termination-draining';
const GRACE = 'node-termination-grace-period';
/** Its chart always sets the variable, so this value is nobody's choice. */
const USUAL_GRACE = 120;
const MONITORS = {
  spot: 'enable-spot-interruption-draining',
  maintenance: 'enable-scheduled-event-draining',
  terminateHook: 'enable-asg-lifecycle-draining',
};

export function readsQueue({ flags }: FoundHandler): boolean {
  return parseGoBoolean(flags.get(QUEUE_MODE)?.values.at(-1) ?? '') ?? flags.has('queue-url');
}

/** Of several Node Termination Handlers, one that reads a queue gives the settings, since it sees every node. */
export function translateHandlers(handlers: FoundHandler[], hooks: string[]): Findings {
  const [first, ...others] = handlers.toSorted(compareBy((each) => !readsQueue(each)));
  if (!first) return { carried: [], notCarried: [] };
  const translation = new Translation(`Node Termination Handler (${first.name})`, first.flags);
  const isQueue = readsQueue(first);
  translation.take(QUEUE_MODE, BOOLEAN);
  carryPolicies(translation, isQueue);
  carryDeadlines(translation, first.flags, isQueue);
  if (hooks.length > 0)
    translation.leave(
      `the hooks ${hooks.join(', ')}`,
      'they may be for another program. Add those that it completes to interruptions.lifecycleHooks, beside poolkeeper-*',
    );
  translation.leaveRest(EXPLANATIONS);
  for (const { name } of others) translation.leave(`the flags of ${name}`, 'a cluster has one set of policies');
  return translation;
}

function carryPolicies(translation: Translation, isQueue: boolean): void {
  const read = (flag: string): unknown => translation.take(flag, BOOLEAN)?.value;
  const chosen = new Map<string, { flag: string; policy: string }>();
  // Queue mode takes these flags and ignores them: it drains on whatever its queue gets.
  const ignore = (flag: string): void => translation.leave(translation.findLabel(flag), 'queue mode ignores that');
  for (const [kind, flag] of Object.entries(MONITORS)) {
    const isOn = read(flag);
    if (isOn === false && isQueue) ignore(flag);
    else if (isOn !== undefined) chosen.set(kind, { flag, policy: isOn ? 'drain' : 'ignore' });
  }

  const [monitoring, draining] = ['enable-rebalance-monitoring', 'enable-rebalance-draining'];
  const [isMonitored, isDrained] = [read(monitoring), read(draining)];
  if (isDrained) chosen.set('rebalance', { flag: draining, policy: 'drain' });
  else if (isMonitored && !isQueue) chosen.set('rebalance', { flag: monitoring, policy: 'cordon' });
  else if (isQueue) {
    if (isMonitored) ignore(monitoring);
    translation.leave(
      'rebalance recommendations',
      'it drains on them if a rule sends them to its queue. If one does, set interruptions.policies.rebalance to drain',
    );
  }

  const isCordonOnly = read('cordon-only');
  for (const [kind, usual] of Object.entries(DEFAULTS.policies)) {
    const { flag, policy = usual } = chosen.get(kind) ?? {};
    const key = `interruptions.policies.${kind}`;
    if (isCordonOnly && policy === 'drain') translation.carry(translation.findLabel('cordon-only'), key, 'cordon');
    else if (flag) translation.carry(translation.findLabel(flag), key, policy);
  }
}

function carryDeadlines(translation: Translation, flags: Flags, isQueue: boolean): void {
  const readSeconds = (flag: string): number | undefined => parseGoInteger(flags.get(flag)?.values.at(-1) ?? '');
  const [grace, until] = [readSeconds(GRACE), readSeconds('heartbeat-until')];
  // It is off at -1.
  if (until === -1) translation.takeAll('heartbeat-until');
  else translation.carryFlag('heartbeat-until', 'interruptions.hookDeadline', SECONDS);

  const setting = translation.findLabel(GRACE);
  if (!translation.take(GRACE, SECONDS) || grace === undefined) return;
  if (grace === USUAL_GRACE) {
    translation.leave(setting, 'it is at its default, and Poolkeeper gives a drain longer');
    return;
  }
  if ((until ?? 0) <= 0) translation.carryFlag(GRACE, 'interruptions.hookDeadline', SECONDS);
  if (!isQueue || grace * SECOND > DEFAULTS.maintenanceLead)
    translation.carryFlag(GRACE, 'interruptions.maintenanceLead', SECONDS);
  else
    translation.leave(
      `${setting} as maintenanceLead`,
      'queue mode drains when maintenance is announced, and ours is nearer to that',
    );
}
