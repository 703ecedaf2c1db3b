import type { SignalSource } from './source.ts';
import { defineReader } from './source.ts';

export const followAlarm: SignalSource = ({ alarm }) =>
  alarm &&
  defineReader(`alarm ${alarm.name}`, { alarm: alarm.name }, ({ value }) =>
    value > 0 ? { finding: 'it is on', wants: alarm.min } : { finding: 'it is off', wants: 0 },
  );
