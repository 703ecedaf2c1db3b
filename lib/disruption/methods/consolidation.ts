// https://karpenter.sh/docs/concepts/disruption/#consolidation

import { groupBy } from '../../primitives/collections.ts';
import { countPoolBudget } from '../budgets.ts';
import type { Candidate } from '../candidate.ts';
import { CONSOLIDATION_RULES } from '../consolidation/rules.ts';
import { drawUpTerms, findCooldown, listGoing } from '../graceful.ts';
import type { Method } from '../method.ts';

/** The nodes whose pods can run for less elsewhere. */
export const consolidation: Method = {
  name: 'consolidation',
  rules: CONSOLIDATION_RULES,
  findCandidates: (context) => {
    if (!context.state.config.scaling.consolidation.enabled) return [];
    const byGroup = groupBy(context.state.nodes, ({ group }) => group);
    // A move's own launch must not hold up its drains.
    const wait = findCooldown(context, { afterScaleUp: false });
    return context.state.scalablePools.flatMap((pool) => {
      const nodes = byGroup.get(pool.group) ?? [];
      const budget = countPoolBudget({ config: pool.config, nodes });
      const terms = { ...drawUpTerms(context, pool, nodes, CONSOLIDATION_RULES), wait, budget };
      const marked = { ...terms, isMarked: true };
      const named = nodes.flatMap((stateNode): Candidate | [] => {
        const standing =
          stateNode.condition === 'leaving' ? undefined : context.consolidation?.nodes.get(stateNode.node.name);
        return standing
          ? {
              stateNode,
              terms: standing.isMarked ? marked : terms,
              blocker: standing.blocker,
              destinations: standing.destinations,
            }
          : [];
      });
      return [...listGoing(context, pool, nodes, terms), ...named];
    });
  },
};
