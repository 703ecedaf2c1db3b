import { formatTime, MINUTE } from '../../../lib/primitives/time.ts';
import { pool } from '../../sandbox/pools.ts';
import { listUnmet, type Stage, type Work } from '../stage.ts';

const SIZE = 2;
const NIGHT = 8 * 60;
const OVER = [{ start: '2020-01-01T00:00', duration: '1h' }];

/** A pool that sleeps. In some seeds its window closes while it is still going to sleep, and in the others once it is at zero. */
export async function sleep(stage: Stage): Promise<Work> {
  const { cluster, plot, referee, note } = stage;
  const { node, pods } = stage.dedicate('dev', '100m');
  const dev = stage.addPool(await pool(cluster, 'dev', SIZE, { node, input: { MinSize: SIZE } }), {
    sleep: true,
    scaling: false,
  });
  await cluster.workloads.controller('Deployment', 'preview', SIZE, pods);
  await cluster.workloads.budget('preview', { minAvailable: 1 });
  stage.configure({ sleep: OVER });

  const minutes = plot.pick([2 + plot.below(5), NIGHT]);
  let isAwaited = minutes === NIGHT;
  const goToSleep = () => {
    const start = stage.now() - (stage.now() % MINUTE);
    note(`sleep: for ${minutes} minutes`);
    referee.seeSleep(dev.group, start + minutes * MINUTE);
    stage.configure({ sleep: [{ start: formatTime(start).slice(0, 16), duration: `${minutes}m` }] });
  };
  return {
    happenings: [goToSleep],
    async onTick() {
      if (!isAwaited || (await dev.desired()) > 0) return;
      isAwaited = false;
      note('woken');
      referee.seeWaking(dev.group);
      stage.configure({ sleep: OVER });
    },
    isBusy: async () => isAwaited || (await dev.described()).min < SIZE,
    async listUnrest() {
      const { min, tags } = await dev.described();
      return listUnmet({
        'whether dev is yet to sleep': [isAwaited, false],
        dev: [await dev.desired(), SIZE],
        'its minimum': [min, SIZE],
        'its saved size': [tags['poolkeeper.dev/awake'], undefined],
        preview: [(await cluster.workloads.running('preview')).length, SIZE],
      });
    },
  };
}
