import { listDistinct } from '../../primitives/collections.ts';
import { COUNTERPARTS, EXPLANATIONS, listExpanders } from './autoscaler-flags.ts';
import { carryLimits } from './autoscaler-limits.ts';
import { carryPools } from './autoscaler-pools.ts';
import type { Flags } from './flags.ts';
import type { Pool } from './pools.ts';
import { carryPriorities, type PriorityText } from './priorities.ts';
import { type Findings, Translation } from './translation.ts';

export interface FoundAutoscaler {
  name: string;
  flags: Flags;
  /** Read only if the priority expander comes first. */
  priorities?: PriorityText | undefined;
}

/** A cluster has one set of settings, so the first Cluster Autoscaler gives those, and any others only their groups. */
export function translateAutoscalers([first, ...others]: FoundAutoscaler[], cluster: string, pools: Pool[]): Findings {
  if (!first) return { carried: [], notCarried: [] };
  const flags = new Map(first.flags);
  for (const name of ['nodes', 'node-group-auto-discovery']) {
    const values = [first, ...others].flatMap((each) => each.flags.get(name)?.values ?? []);
    flags.set(name, { label: `--${name}`, values });
  }
  const translation = new Translation(`Cluster Autoscaler (${first.name})`, flags);
  translation.carry('its Deployment', 'scaling.enabled', true);
  const sized = carryPools(translation, cluster, pools);
  carryExpanders(translation, listExpanders(flags));
  if (first.priorities) carryPriorities(translation, first.priorities, sized);

  const balance = 'balance-similar-node-groups';
  if (!translation.has(balance)) translation.carry(translation.findLabel(balance), 'scaling.balance', false);
  for (const [flag, key, converter] of COUNTERPARTS) translation.carryFlag(flag, `scaling.${key}`, converter);
  carryLimits(translation);
  const taints = listDistinct(['startup-taint', 'ignore-taint'].flatMap((flag) => translation.takeAll(flag)));
  const setting = translation.findLabel(translation.has('startup-taint') ? 'startup-taint' : 'ignore-taint');
  if (taints.length > 0) translation.carry(setting, 'scaling.startupTaints', taints);

  translation.leaveRest(EXPLANATIONS);
  for (const { name } of others)
    translation.leave(`the flags of ${name}`, 'of a second Cluster Autoscaler, only the groups are taken');
  return translation;
}

function carryExpanders(translation: Translation, expanders: string[]): void {
  translation.takeAll('expander');
  const setting = translation.findLabel('expander');
  const [next, ...later] = expanders[0] === 'priority' ? expanders.slice(1) : expanders;
  if (next === 'least-waste') translation.carry(setting, 'scaling.expander', next);
  else
    translation.leave(
      setting,
      'pools of one priority are chosen by price. The other choice is "expander: least-waste"',
    );
  if (later.includes('priority'))
    translation.leave(
      'the priority expander',
      "it is not the first there, and a pool's priority would come first here",
    );
  else if (next === 'least-waste' && later.length > 0)
    translation.leave('the expanders after least-waste', 'ties go by name');
}
