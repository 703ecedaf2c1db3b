import { formatTime } from '../../primitives/time.ts';
import { findNextStart, isOpen } from '../../primitives/window.ts';
import type { SignalSource } from './source.ts';

export const followWindow: SignalSource = ({ window }) =>
  window && {
    recommend: ({ now }) => {
      const signal = `window ${window.start}`;
      if (!isOpen(window, now))
        return [{ signal, value: 0, finding: `it opens at ${formatTime(findNextStart(window, now))}` }];
      return [{ signal, value: 1, finding: 'it is open', floor: window.min, ceiling: window.max }];
    },
  };
