import { Document } from 'yaml';
import type { ClusterAccess } from '../../aws/inspect.ts';
import type { Group } from '../../cluster/group.ts';
import { clusterKeys } from '../../config/clusters.ts';
import { type FoundAutoscaler, translateAutoscalers } from './autoscaler.ts';
import { type FoundHandler, translateHandlers } from './handler.ts';
import { type Pool, proposePools } from './pools.ts';
import type { Carried, Findings, NotCarried } from './translation.ts';

/** What is installed in a cluster that Poolkeeper would take over from. */
export interface Programs {
  autoscalers: FoundAutoscaler[];
  handlers: FoundHandler[];
  /** Sentences on what could not be read. */
  notes: string[];
}

export interface Found extends Programs {
  name: string;
  access: ClusterAccess | undefined;
  groups: Group[];
  /** The lifecycle hooks that Node Termination Handler may be completing. */
  hooks: string[];
}

/** A cluster's entry in the file. */
export interface Entry extends Findings, Pick<Found, 'name' | 'access' | 'notes'> {
  pools: Pool[];
}

export function buildEntry({ name, access, groups, hooks, autoscalers, handlers, notes }: Found): Entry {
  const { pools, unlisted } = proposePools(name, groups);
  const parts = [translateAutoscalers(autoscalers, name, pools), translateHandlers(handlers, hooks)];
  const { carried, notCarried } = keepValid(parts.flatMap((each) => each.carried));
  return {
    name,
    access,
    pools,
    carried,
    notCarried: [...parts.flatMap((each) => each.notCarried), ...notCarried],
    notes: [
      ...notes,
      ...unlisted.map(
        (group) => `The group ${group.name} is not listed, since no name or pattern can stand for it alone.`,
      ),
      ...handlers
        .slice(0, 1)
        .map(() => 'Uninstall Node Termination Handler when Poolkeeper begins to enforce, or both will drain.'),
    ],
  };
}

/** The cluster's own keys, without those of its pools. */
export function toSettings(carried: Carried[]): Document {
  const settings = new Document({});
  for (const { key, value } of carried.filter(({ pool }) => pool === undefined)) settings.setIn(key.split('.'), value);
  return settings;
}

/** The schema has the last word, since some of its rules are about several keys. */
function keepValid(all: Carried[]): Findings {
  const notCarried: NotCarried[] = [];
  let carried = all;
  const drop = (dropped: Carried[], why: string): void => {
    notCarried.push(...dropped.map(({ source, setting }) => ({ source, setting, why })));
    carried = carried.filter((each) => !dropped.includes(each));
  };
  const last = new Map(all.map((each) => [JSON.stringify([each.pool, each.key]), each]));
  drop(
    all.filter((each) => last.get(JSON.stringify([each.pool, each.key])) !== each),
    'another flag sets the same key',
  );
  for (;;) {
    const [issue] = clusterKeys.safeParse(toSettings(carried).toJS()).error?.issues ?? [];
    if (!issue) return { carried, notCarried };
    const path = issue.path.filter((part) => typeof part === 'string');
    // The key that is blamed may be one that we have left at its default.
    const blamed = [...path.map((_, index) => `${path.slice(0, path.length - index).join('.')}.`), '']
      .map((start) => carried.filter(({ key, pool }) => pool === undefined && `${key}.`.startsWith(start)))
      .find((some) => some.length > 0);
    drop(blamed ?? carried, `${path.join('.')} ${issue.message}`);
  }
}
