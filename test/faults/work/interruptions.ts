import { rebalanceRecommendation } from '../../sandbox/aws/events.ts';
import type { Machine } from '../../sandbox/machines.ts';
import type { Stage, Work } from '../stage.ts';

/** Two warnings in any pool. Each node gets a pod that its budget never lets go, with a grace period longer than the notice. */
export function spot(stage: Stage): Work {
  const { cluster, plot } = stage;
  const warn = async () => {
    const machine = plot.pick(await stage.listVictims());
    if (!machine) return;
    const node = await cluster.node(machine);
    const isReady = node?.status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
    const options = { spec: { terminationGracePeriodSeconds: 600 } };
    if (isReady && !node.spec.unschedulable)
      await cluster.workloads.guardedPod(`guarded-${machine.id}`, machine.node, options);
    stage.warn(machine);
  };
  return { happenings: [warn, warn] };
}

/** Auto Scaling takes a node of `general`, and a hook holds it. */
export function hook(stage: Stage): Work {
  const scaleIn = async () => {
    const general = stage.pools.get('general');
    const machine = (await general.desired()) > 1 && stage.plot.pick(await stage.listVictims([general]));
    if (!machine) return;
    stage.note(`terminate hook: ${machine.node}`);
    stage.referee.seeHook(machine.id);
    stage.publish(await stage.cluster.machines.hold(machine, 'terminate'));
  };
  return { happenings: [scaleIn] };
}

/** A rebalance under `replace`. Once the instance is detached, its Node is deleted, and its pods as Kubernetes would. */
export function rebalance(stage: Stage): Work {
  const { admin, workloads, machines } = stage.cluster;
  const general = stage.pools.get('general');
  stage.configure({ interruptions: { policies: { rebalance: 'replace' } } });
  let atRisk: Machine | undefined;
  const advise = async () => {
    atRisk = stage.plot.pick(await stage.listVictims([general]));
    if (!atRisk) return;
    stage.note(`rebalance: ${atRisk.node}`);
    stage.publish(rebalanceRecommendation(atRisk.id));
  };
  return {
    happenings: [advise],
    async onTick() {
      if (!atRisk || stage.doomed.has(atRisk) || machines.stateOf(atRisk) !== 'running') return;
      const { id, node } = atRisk;
      if ((await general.members()).includes(id)) return;
      atRisk = undefined;
      stage.note(`Node deleted: ${node}`);
      await admin.delete(`/api/v1/nodes/${node}`);
      await admin.delete(`${workloads.core}/pods?fieldSelector=spec.nodeName=${node}`, { gracePeriodSeconds: 0 });
    },
  };
}
