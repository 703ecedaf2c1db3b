import { formatPodName } from '../../cluster/pod.ts';
import { measureSize } from '../../cluster/resources.ts';
import type { ClusterSnapshot } from '../../cluster/snapshot.ts';
import type { StayingNode } from '../../cost/staying-nodes.ts';
import { compareBy, groupBy } from '../../primitives/collections.ts';
import { explainBlocker } from '../../report/entries.ts';
import type { NodeStatus } from '../../report/node-status.ts';
import type { BlockedRow } from './blocked-rows.ts';

export interface MappedNode extends NodeStatus {
  /** The largest first. Only names and requests are shown, since anything else of a pod may be a secret. */
  pods: { name: string; cpu: number; memory: number; isDaemon: boolean }[];
  /** What waits for someone on it. */
  blocked: BlockedRow[];
  /** What becomes of it in the last scenario that has an outcome. */
  outlook: { goes: boolean; why: string | undefined } | undefined;
}

export function mapNodes(
  statuses: NodeStatus[],
  snapshot: ClusterSnapshot,
  { staying, blocked }: { staying: StayingNode[] | undefined; blocked: BlockedRow[] },
): MappedNode[] {
  const running = snapshot.pods.filter(({ finished }) => !finished);
  const pods = groupBy(
    running.sort(compareBy(({ requirements }) => -measureSize(requirements.requests))),
    ({ node }) => node,
  );
  const kept = new Map(staying?.map((each) => [each.stateNode.node.name, each]));
  return statuses.map((status) => {
    const own = kept.get(status.name);
    return {
      ...status,
      pods: (pods.get(status.name) ?? []).map((pod) => {
        const { cpu = 0, memory = 0 } = pod.requirements.requests;
        return { name: formatPodName(pod), cpu, memory, isDaemon: pod.kind !== 'ordinary' };
      }),
      blocked: blocked.filter(({ nodes }) => nodes.includes(status.name)),
      outlook:
        staying && !status.isGoing ? { goes: !own, why: own?.blocker && explainBlocker(own.blocker) } : undefined,
    };
  });
}
