import { evicts } from '../../config/features.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { listRunningImages } from '../../kube/inspect.ts';
import { type Finding, fail, pass } from './check.ts';

/** Controllers that drain on the same events, and may complete a hook while Poolkeeper's drain is still going. */
const RIVALS = [
  { name: 'Node Termination Handler', image: 'aws-node-termination-handler' },
  { name: 'lifecycle-manager', image: 'keikoproj/lifecycle-manager' },
];

export async function judgeRivals({ config, kube }: Cluster): Promise<Finding[]> {
  const running = await listRunningImages(kube);
  const findings = RIVALS.flatMap(({ name, image }) => {
    const pod = running.find((each) => each.image.includes(image))?.pod;
    if (!pod) return [];
    return evicts(config)
      ? fail(
          `${name} (${pod}) drains the same nodes`,
          `Uninstall it, or set "mode: observe" on ${config.id} until you do.`,
        )
      : pass(`${name} (${pod}) does the draining, and Poolkeeper does not`);
  });
  return findings.length > 0 ? findings : [pass('none found')];
}
