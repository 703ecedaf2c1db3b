import type { Installed } from '../../kube/installed.ts';
import { type Flags, listArguments, parseFlags } from './flags.ts';
import type { Explanations } from './translation.ts';

export const HANDLER_PROGRAM = /(^|\/)(aws-)?node-termination-handler(-win|\.exe)?($|[:@])/;

const SWITCH =
  /^(enable-.*|dry-run|cordon-only|taint-node|check-(asg-)?tag-before-draining|use-.*|delete-.*|ignore-daemon-sets|exclude-from-load-balancers|emit-kubernetes-events|json-logging)$/;
/** The flags that `translateHandlers` reads. */
const TRANSLATED =
  /^(enable-(sqs-termination|spot-interruption|scheduled-event|asg-lifecycle|rebalance)-draining|enable-rebalance-monitoring|cordon-only|node-termination-grace-period|heartbeat-until)$/;

export const EXPLANATIONS: Explanations = [
  ['Poolkeeper gets a queue of its own. Once it enforces, queues.interruption can adopt this one', /^queue-url$/],
  ['the mode of this file decides', /^dry-run$/],
  ['a webhook may hold secrets, and is not copied. Add a receiver under notifications', /^webhook-/],
  ["an instance's cluster tags decide", /^(check-(asg-)?tag-before-draining|managed-(asg-)?tag)$/],
  ['a pod gets its own grace period, cut to the deadline', /^(pod-termination-)?grace-period$/],
  ["heartbeats follow the hook's timeout", /^heartbeat-interval$/],
  ['a hook waits for volumes to detach', /^complete-lifecycle-action-delay-seconds$/],
  [
    'Poolkeeper always does that, and taints with NoSchedule',
    /^(taint-(node|effect)|exclude-from-load-balancers|use-provider-id|emit-kubernetes-events|ignore-daemon-sets|delete-(local-data|sqs-msg-if-node-not-found)|enable-out-of-service-taint)$/,
  ],
  [
    'only its own process needs that',
    /^(workers|sqs-msg-visibility-timeout-sec|aws-(region|endpoint)|(enable-)?(prometheus|probes)-server.*|json-logging|log-(level|format-version)|metadata-(url|tries)|uptime-from-file|use-apiserver-cache|kube-api-.*|kubernetes-.*|node-name|pod-name(space)?)$/,
  ],
];

/** A flag wins over the variable of the same name, and an empty variable counts as none. */
export function readHandlerFlags(installed: Installed): Flags {
  const flags: Flags = new Map();
  for (const [label, text] of installed.variables) {
    const name = label.toLowerCase().replaceAll('_', '-');
    const isFlag = TRANSLATED.test(name) || EXPLANATIONS.some(([, names]) => names.test(name));
    // Unlike a flag, a variable with a leading zero is decimal.
    const values = [text.replace(/^0+(?=\d+$)/, '')];
    if (text && isFlag && /^[A-Z_]{1,80}$/.test(label)) flags.set(name, { label, values });
  }
  const syntax = { library: 'flag', takesValue: (name: string) => !SWITCH.test(name) } as const;
  return new Map([...flags, ...parseFlags(listArguments(installed, HANDLER_PROGRAM), syntax)]);
}
