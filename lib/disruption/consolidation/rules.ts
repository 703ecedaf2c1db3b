import { hold } from '../../planner/blocker.ts';
import type { DisruptionRules } from '../candidate.ts';
import { SCALE_DOWN_RULES } from '../methods/scale-down.ts';

export const CONSOLIDATION_RULES: DisruptionRules = {
  reason: 'consolidation',
  class: 'graceful',
  isExplicit: false,
  heedsWindows: true,
  findWithdrawal: (view, record, config, now) =>
    config.scaling.consolidation.enabled
      ? SCALE_DOWN_RULES.findWithdrawal(view, record, config, now)
      : hold('node-needed', 'consolidation has been switched off'),
};
