import type { Stage, Work } from '../stage.ts';

const KEY = 'karpenter.sh/do-not-disrupt';
const TIMES = 4;

/** Now and then someone protects a node that is being retired, for some ticks. It is uncordoned, and another takes its turn. */
export function doNotDisrupt({ cluster: { admin }, plot, referee, note }: Stage): Work {
  const annotate = (node: string, value: string | null) =>
    admin.patch(`/api/v1/nodes/${node}`, { metadata: { annotations: { [KEY]: value } } });
  let [times, ticksLeft] = [0, 0];
  let node: string | undefined;
  return {
    async onTick() {
      ticksLeft -= 1;
      if (ticksLeft === 0) await annotate(node, null);
      if (ticksLeft >= 0 || times === TIMES || !plot.chance(0.6)) return;
      [node] = await referee.listRetiring();
      if (!node) return;
      [times, ticksLeft] = [times + 1, 2 + plot.below(3)];
      note(`do-not-disrupt: ${node}`);
      await annotate(node, 'true');
    },
    listUnrest: async () => (ticksLeft > 0 ? [`${node} is still protected`] : []),
  };
}
