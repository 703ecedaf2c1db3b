import { findSwallowedWarnings, findUnansweredHooks } from '../../../infra/blueprint/checks.ts';
import { ConfigError } from '../../config/config-error.ts';
import { describeModes } from '../../config/jobs.ts';
import { loadConfig } from '../../config/load.ts';
import { listObservedIds } from '../../planner/plan.ts';
import { toPrintable } from '../../text/printable.ts';
import type { CommonOptions } from '../options.ts';
import { printJson } from '../output.ts';
import { describeObserveMode } from '../render.ts';
import { selectSettings } from '../selection.ts';

export async function validate(options: CommonOptions): Promise<number> {
  try {
    const config = await loadConfig(options.config);
    const clusters = selectSettings(config, options.cluster).map(({ id, mode, modes }) => ({ id, mode, modes }));
    const warnings = [...findSwallowedWarnings(config, config.queues.interruption), ...findUnansweredHooks(config)];
    for (const warning of warnings) console.error(`Packaging will refuse this. ${toPrintable(warning)}`);
    if (options.output === 'json') {
      printJson({ version: 1, valid: true, clusters, problems: [], warnings });
      return 0;
    }
    console.log(
      `${toPrintable(options.config)} is valid: ${clusters.map((each) => `${each.id} (${describeModes(each)})`).join(', ')}.`,
    );
    const observing = listObservedIds(clusters);
    if (observing.length > 0) console.log(describeObserveMode(observing));
    return 0;
  } catch (error) {
    if (!(error instanceof ConfigError) || options.output === 'text') throw error;
    printJson({ version: 1, valid: false, clusters: [], problems: error.problems, warnings: [] });
    return 1;
  }
}
