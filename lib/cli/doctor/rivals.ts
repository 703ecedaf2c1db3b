import { parseQueueName } from '../../../infra/blueprint/names.ts';
import { evicts } from '../../config/features.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { listRunningContainers, type RunningContainer } from '../../kube/inspect.ts';
import { type Deployment, type Finding, fail, pass, warn } from './check.ts';

/** Controllers that drain on the same events, and may complete a hook while Poolkeeper's drain is still going. */
const RIVALS = [
  { name: 'Node Termination Handler', image: 'aws-node-termination-handler' },
  { name: 'lifecycle-manager', image: 'keikoproj/lifecycle-manager' },
];

export async function judgeRivals(deployment: Deployment, cluster: Cluster): Promise<Finding[]> {
  const { config, kube } = cluster;
  const running = await listRunningContainers(kube);
  const findings = RIVALS.flatMap(({ name, image }) => {
    const pod = running.find((each) => each.image.includes(image))?.pod;
    if (!pod) return [];
    return evicts(config)
      ? fail(
          `${name} (${pod}) drains the same nodes`,
          `Uninstall it, or set "mode: { interruptions: observe }" on ${config.id} until you do.`,
        )
      : pass(`${name} (${pod}) does the draining, and Poolkeeper does not`);
  });
  const all = [
    ...findings,
    ...running.flatMap((container) => judgeKarpenter(deployment, cluster, container)).slice(0, 1),
  ];
  return all.length > 0 ? all : [pass('none found')];
}

/** It handles interruptions only if it is given a queue: https://karpenter.sh/docs/concepts/disruption/#interruption */
function judgeKarpenter(
  { names }: Deployment,
  { config }: Cluster,
  { pod, image, args, env }: RunningContainer,
): Finding[] {
  const variable = env.find(({ name }) => name === 'INTERRUPTION_QUEUE');
  const flag = /--?interruption-queue[= ](\S+)/.exec(args.join(' '))?.[1];
  const queue = flag ?? (variable && (variable.value ?? 'of its own'));
  if (!image.includes('karpenter') || !queue) return [];
  const who = `Karpenter (${pod})`;
  if (queue === parseQueueName(names.interruptionQueue))
    return [
      fail(`${who} takes messages from the queue ${queue} too, so each misses some`, 'Give each a queue of its own.'),
    ];
  return [
    evicts(config)
      ? warn(
          `${who} drains its nodes on the same interruptions, from the queue ${queue}`,
          "Take settings.interruptionQueue out of its chart's values, so that one controller keeps to the deadlines.",
        )
      : pass(`${who} does the draining of its nodes, and Poolkeeper does not`),
  ];
}
