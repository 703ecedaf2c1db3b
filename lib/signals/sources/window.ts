import { isoTime } from '../../primitives/time.ts';
import { isOpen, nextStart } from '../../primitives/window.ts';
import type { SignalSource } from './source.ts';

export const followWindow: SignalSource = ({ window }) =>
  window && {
    recommend: ({ now }) => {
      const signal = `window ${window.start}`;
      if (!isOpen(window, now))
        return [{ signal, value: 0, finding: `it opens at ${isoTime(nextStart(window, now))}` }];
      return [{ signal, value: 1, finding: 'it is open', floor: window.min, ceiling: window.max }];
    },
  };
