import type { Node } from '../../lib/cluster/node.ts';
import type { Pod } from '../../lib/cluster/pod.ts';
import { ZONE_LABEL } from '../../lib/cluster/selector.ts';
import type { ClusterSnapshot } from '../../lib/cluster/snapshot.ts';
import type { Dice } from '../sandbox/dice.ts';

// kube-scheduler's default profile, for pods that keep apart from their own replicas at most. It shares no code with the product.
// Tolerations go by their key alone, and a volume is of one driver and in one zone.

interface Place {
  node: Node;
  zone: string;
  used: Record<string, number>;
  apps: Record<string, number>;
  /** How many more volumes it can attach. */
  slots: number;
}

/** Binds what it can of the pods, in their order, and returns the others. */
export function schedule(cluster: ClusterSnapshot, pods: Pod[], dice: Dice): Pod[] {
  const { persistentVolumeClaims, attachLimits } = cluster.scalingData;
  const volumeZones = new Map(persistentVolumeClaims.map(({ name, places }) => [name, places.flat(2)[0]?.values[0]]));
  const limits = new Map(attachLimits.map(({ node, limits }) => [node, Object.values(limits)[0]]));
  const places = cluster.nodes.map((node) => ({
    node,
    zone: node.labels[ZONE_LABEL],
    used: { cpu: 0, memory: 0, pods: 0 },
    apps: {},
    slots: limits.get(node.name) ?? Number.POSITIVE_INFINITY,
  }));
  const byName = new Map(places.map((place) => [place.node.name, place]));
  const bind = (pod: Pod, place: Place) => {
    const { node, used, apps } = place;
    place.slots -= pod.volumeClaims.length;
    pod.node = node.name;
    for (const [name, amount] of Object.entries(pod.requirements.requests)) used[name] = (used[name] ?? 0) + amount;
    apps[pod.labels.app] = (apps[pod.labels.app] ?? 0) + 1;
  };
  for (const pod of cluster.pods) if (pod.node) bind(pod, byName.get(pod.node));

  for (let [left, before] = [pods, Number.POSITIVE_INFINITY]; ; ) {
    if (left.length === before) return left;
    before = left.length;
    left = left.filter((pod) => {
      const place = choose(
        pod,
        places,
        pod.volumeClaims.map((name) => volumeZones.get(name)),
        dice,
      );
      if (place) bind(pod, place);
      return !place;
    });
  }
}

function choose(
  { requirements: { requests, spread, antiAffinity, tolerations }, labels: { app } }: Pod,
  places: Place[],
  volumeZones: (string | undefined)[],
  dice: Dice,
) {
  const inZone: Record<string, number> = {};
  for (const { zone, apps } of places) inZone[zone] = (inZone[zone] ?? 0) + (apps[app] ?? 0);
  const feasible = places.filter(
    ({ node, zone, used, apps, slots }) =>
      !node.unschedulable &&
      node.taints.every(
        ({ key, effect }) => effect === 'PreferNoSchedule' || tolerations.some((each) => each.key === key),
      ) &&
      Object.keys(requests).every((name) => (used[name] ?? 0) + requests[name] <= (node.allocatable[name] ?? 0)) &&
      volumeZones.length <= slots &&
      volumeZones.every((own = zone) => own === zone) &&
      !(antiAffinity.length > 0 && apps[app]) &&
      !(spread.length > 0 && inZone[zone] > Math.min(...Object.values(inZone))),
  );
  const zones = new Set(feasible.map(({ zone }) => zone)).size;
  const crowding = feasible.map(({ zone, apps }) =>
    spread.length > 0
      ? 1
      : Math.round((apps[app] ?? 0) * Math.log(feasible.length + 2) + 2 + inZone[zone] * Math.log(zones + 2) + 4),
  );
  const [least, most] = [Math.min(...crowding), Math.max(...crowding)];
  const scores = feasible.map(({ node, used }, index) => {
    const [cpu, memory] = ['cpu', 'memory'].map(
      (name) => (used[name] + (requests[name] ?? 0)) / node.allocatable[name],
    );
    const leastAllocated = Math.floor((Math.floor(100 * (1 - cpu)) + Math.floor(100 * (1 - memory))) / 2);
    const balanced = Math.floor(100 * (1 - Math.abs(cpu - memory) / 2));
    const spreading = Math.floor((100 * (most + least - crowding[index])) / most);
    return (
      leastAllocated +
      balanced +
      2 * spreading +
      (node.taints.some(({ effect }) => effect === 'PreferNoSchedule') ? 0 : 300)
    );
  });
  const best = Math.max(...scores);
  return feasible.length > 0 ? dice.pick(feasible.filter((_, index) => scores[index] === best)) : undefined;
}
