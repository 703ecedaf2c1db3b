import { formatTime } from '../../primitives/time.ts';
import { defineReplacingMethod } from './replacing.ts';

/** The nodes that have not been Ready for `unreadyAfter`. */
export const unready = defineReplacingMethod('unready', ({ node, condition }, { scaling: { roll } }, now) => {
  const isBroken = condition !== 'starting' && node.kubelet !== 'ready';
  return isBroken && roll && now >= node.kubeletSince + roll.unreadyAfter
    ? `it has not been Ready since ${formatTime(node.kubeletSince)}`
    : undefined;
});
