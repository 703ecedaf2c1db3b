import { MAX_SIZE } from '../../config/values.ts';
import { AUTOSCALER_PROGRAM } from '../../kube/autoscalers.ts';
import type { Installed } from '../../kube/installed.ts';
import { MINUTE, SECOND } from '../../primitives/time.ts';
import { type Flags, listArguments, parseFlags } from './flags.ts';
import type { Explanations } from './translation.ts';
import { BOOLEAN, type Converter, defineCount, defineDuration, FRACTION, PERCENTAGE } from './values.ts';

const DELAY = defineDuration(0);
const DURATION = defineDuration(SECOND);
export const POOL_SIZE = defineCount(0, MAX_SIZE);

/** Cluster Autoscaler's flags that are one key under `scaling`. Of two for one key, the later wins. */
export const COUNTERPARTS: [flag: string, key: string, Converter][] = [
  ['scan-interval', 'interval', defineDuration(5 * SECOND, MINUTE)],
  ['balance-similar-node-groups', 'balance', BOOLEAN],
  ['new-pod-scale-up-delay', 'newPodDelay', DELAY],
  ['expendable-pods-priority-cutoff', 'expendableBelow', defineCount(-(2 ** 31), 2 ** 31)],
  ['max-node-provision-time', 'launchTimeout', DURATION],
  ['initial-node-group-backoff-duration', 'backoff.first', DURATION],
  ['max-node-group-backoff-duration', 'backoff.longest', DURATION],
  ['node-group-backoff-reset-timeout', 'backoff.reset', DURATION],
  ['ok-total-unready-count', 'brake.nodes', POOL_SIZE],
  ['max-total-unready-percentage', 'brake.share', PERCENTAGE],
  ['scale-down-enabled', 'scaleDown.enabled', BOOLEAN],
  ['scale-down-unneeded-time', 'scaleDown.after', DELAY],
  ['scale-down-unready-time', 'scaleDown.unreadyAfter', DELAY],
  ['scale-down-utilization-threshold', 'scaleDown.utilization', FRACTION],
  ['scale-down-gpu-utilization-threshold', 'scaleDown.gpuUtilization', FRACTION],
  ['ignore-daemonsets-utilization', 'scaleDown.ignoreDaemonSets', BOOLEAN],
  ['scale-down-delay-after-add', 'scaleDown.delayAfterScaleUp', DELAY],
  ['scale-down-delay-after-delete', 'scaleDown.delayAfterScaleDown', DELAY],
  ['scale-down-delay-after-failure', 'scaleDown.delayAfterFailure', DELAY],
  ['max-empty-bulk-delete', 'scaleDown.maxNodes', defineCount(1, 100)],
  ['max-scale-down-parallelism', 'scaleDown.maxNodes', defineCount(1, 100)],
  ['max-drain-parallelism', 'scaleDown.maxDrains', defineCount(1, 100)],
  ['max-pod-eviction-time', 'scaleDown.evictionTimeout', DURATION],
  ['skip-nodes-with-system-pods', 'scaleDown.keepSystemPods', BOOLEAN],
  ['skip-nodes-with-local-storage', 'scaleDown.keepLocalStorage', BOOLEAN],
  ['skip-nodes-with-custom-controller-pods', 'scaleDown.keepCustomControllers', BOOLEAN],
];

export const EXPLANATIONS: Explanations = [
  [
    'only its own process needs that',
    /^(v\d*|vmodule|(also)?logtostderr|stderrthreshold|log-.*|logging-.*|leader-elect.*|cloud-provider|cloud-config|namespace|address|kube.*|profiling|cluster-name|.*status-config-?map.*|aws-use-static-instance-list|max-inactivity|max-failing-time)$/,
  ],
  ['Poolkeeper always does that', /^(enforce-node-group-min-size|cordon-node-before-terminating|scale-up-from-zero)$/],
  ['pods get their whole grace period', /^(max-graceful-termination-sec|drain-priority-config)$/],
  ['DaemonSet pods end with their machine', /^daemonset-eviction-/],
  ['unready nodes are removed after scaling.scaleDown.unreadyAfter', /^scale-down-unready-enabled$/],
];

export function readAutoscalerFlags(installed: Installed): Flags {
  const takesValue = (name: string): boolean | undefined => {
    const [, , converter] = COUNTERPARTS.find(([flag]) => flag === name) ?? [];
    return converter && converter !== BOOLEAN;
  };
  return parseFlags(listArguments(installed, AUTOSCALER_PROGRAM), { library: 'pflag', takesValue });
}

/** Those that are asked in turn. Each flag's value is a list already, so only the last counts. */
export function listExpanders(flags: Flags): string[] {
  return flags.get('expander')?.values.at(-1)?.split(',') ?? [];
}

/** The groups that `--nodes=MIN:MAX:NAME` names. */
export function listNamedBounds(values: string[]): { name: string; min: string; max: string }[] {
  return values.map((value) => {
    const [min = '', max = '', ...name] = value.split(':');
    return { name: name.join(':'), min, max };
  });
}
