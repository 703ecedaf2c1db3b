import { MINUTE } from '../../../lib/primitives/time.ts';
import { REGION } from '../../sandbox/aws/moto.ts';
import type { Stage, Work } from '../stage.ts';

/** A shift of some minutes, away from the zone that all pools have, or from the one that only `general` has. */
export function zonalShift(stage: Stage): Work {
  const { cluster, plot, referee, note } = stage;
  const [zone, length] = [REGION + plot.pick([...'aab']), (2 + plot.below(4)) * MINUTE];
  stage.configure({ zonalShift: { recovery: '2m' } });
  let end = 0;
  const start = async () => {
    note(`zonal shift: away from ${zone}`);
    end = stage.now() + length;
    await cluster.aws.zonalShifts.start(zone, { length });
    await referee.seeShift(zone, end);
  };
  return {
    happenings: [start],
    isBusy: () => stage.now() < end,
    async listUnrest() {
      const { SuspendedProcesses } = await cluster.machines.rawGroup(stage.pools.get('general').group);
      return SuspendedProcesses.map(({ ProcessName }) => `${ProcessName} is still suspended`);
    },
  };
}
