import { emptyBoard, type Scene, supplyOf, takesPods } from '../cluster/cluster-state.ts';
import { isPresent } from '../cluster/pod.ts';
import { ZONE_LABEL } from '../cluster/selector.ts';
import { type Machine, siteOf } from '../cluster/state-node.ts';
import { lastingTaints } from '../cluster/taints.ts';
import type { Host } from '../scheduling/node-info.ts';
import type { Board } from '../scheduling/simulator.ts';
import type { Supply } from './next-nodes.ts';
import type { Order } from './scale-up-plan.ts';

/** The cluster with the nodes that are sure to come. */
export interface Layout {
  board: Board;
  /** The hosts that take pods already. */
  ready: Map<Host, Machine>;
}

export function layOut(scene: Scene, machines = scene.machines): Layout {
  const board = emptyBoard(scene);
  const ready = new Map<Host, Machine>();
  const isComing = ({ condition, node, isRetiring }: Machine): boolean =>
    condition === 'starting' && !isRetiring && !node.unschedulable;
  for (const machine of machines.filter((each) => !isComing(each))) {
    const open = takesPods(machine);
    const host = board.add(siteOf(machine), machine.pods, { open });
    if (open) ready.set(host, machine);
  }
  for (const machine of machines.filter(isComing)) addStarted(board, machine, scene);
  for (const supply of scene.supplies) {
    for (const { id, zone = '' } of supply.pool.joining) supply.addIn(board, zone, id);
  }
  return { board, ready };
}

/** Adds a node as it will be once it has started. */
function addStarted(board: Board, machine: Machine, scene: Scene): void {
  const { node, member, pods } = machine;
  const site = { ...siteOf(machine), taints: lastingTaints(node.taints, scene.scaling) };
  const supply = supplyOf(scene, machine);
  if (!supply) {
    board.add(site, pods, { open: true });
    return;
  }
  const zone = member?.zone ?? node.labels[ZONE_LABEL] ?? '';
  const promised = supply.siteIn(zone, node.name);
  const reported = Object.entries(node.allocatable).filter(([, amount]) => amount > 0);
  const started = {
    ...site,
    labels: { ...promised.labels, ...node.labels },
    allocatable: { ...promised.allocatable, ...Object.fromEntries(reported) },
  };
  board.add(started, [...supply.daemonsIn(zone), ...pods.filter(isPresent)], { open: true });
}

/** Adds the instances that are asked for and not launched, as the next pass will see them. Returns the new ones. */
export function addUnlaunched(board: Board, supplies: Supply[], order: Order): Map<Host, Supply> {
  const ordered = new Map<Host, Supply>();
  for (const supply of supplies) {
    const { expected } = supply.launches;
    for (let index = 0; index < expected + order.of(supply); index += 1) {
      const host = supply.addNext(board, index);
      if (index >= expected) ordered.set(host, supply);
    }
  }
  return ordered;
}
