import { ANY_TYPE, type Launch } from '../../cluster/launch.ts';
import type { StateNode } from '../../cluster/state-node.ts';
import type { Roll } from '../../config/schema.ts';
import { isoTime } from '../../primitives/time.ts';

/** How the machine differs from the one that its group would launch now. What is not known makes no difference. */
export function driftOf({ member, instance }: StateNode, { sources, images, types }: Launch): string | undefined {
  const differs = (what: string, own: string | undefined, wanted: string[] | undefined): string | undefined =>
    own === undefined || !wanted || wanted.includes(own)
      ? undefined
      : `its ${what} is ${own}, not ${wanted.join(' or ')}`;
  const names = types.map(({ name }) => name);
  return (
    differs('template', member?.source ?? instance?.source, sources) ??
    differs('image', instance?.image, images) ??
    differs('type', member?.type, names.includes(ANY_TYPE) ? undefined : names)
  );
}

export function whyOutdated(stateNode: StateNode, launch: Launch, roll: Roll, now: number): string | undefined {
  const { node, instance } = stateNode;
  const drift = driftOf(stateNode, launch);
  if (drift) return drift;
  if (instance && now >= instance.launchedAt + (roll.maxAge ?? Number.POSITIVE_INFINITY)) {
    return `it has run since ${isoTime(instance.launchedAt)}`;
  }
  const isBroken =
    stateNode.condition !== 'starting' && node.kubelet !== 'ready' && now >= node.kubeletSince + roll.unreadyAfter;
  return isBroken ? `it has not been Ready since ${isoTime(node.kubeletSince)}` : undefined;
}
