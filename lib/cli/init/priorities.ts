import { parse } from 'yaml';
import * as z from 'zod';
import { listDistinct } from '../../primitives/collections.ts';
import { shorten } from '../../text/printable.ts';
import { openMatcher } from './expressions.ts';
import type { Pool } from './pools.ts';
import type { Translation } from './translation.ts';

// https://github.com/kubernetes/autoscaler/blob/cluster-autoscaler-release-1.34/cluster-autoscaler/expander/priority/readme.md

export const PRIORITY_CONFIG_MAP = 'cluster-autoscaler-priority-expander';
const SETTING = 'the priority ConfigMap';
/** The YAML library compares each key of a mapping with every other. */
const MAX_LENGTH = 32_768;

/** A priority with nothing under it is read as empty text. */
const prioritiesSchema = z.record(z.string().regex(/^[+-]?\d{1,15}$/), z.union([z.array(z.string()), z.literal('')]));

/** The ConfigMap's `priorities`, or why they are not to be had. */
export type PriorityText = { text: string } | { problem: string };

/** A group has the highest priority whose expression matches its name, and one that none matches comes last. */
export function carryPriorities(translation: Translation, given: PriorityText, pools: Pool[]): void {
  const rules = 'text' in given ? parseRules(given.text) : undefined;
  if (!rules) {
    const malformed = `it is not a mapping of whole numbers to lists, of at most ${MAX_LENGTH} characters`;
    translation.leave(SETTING, 'problem' in given ? given.problem : malformed);
    return;
  }
  const match = openMatcher(pools.flatMap(({ groups }) => groups.map(({ name }) => name)));
  const highest = new Map<string, number>();
  for (const { priority, source } of rules) {
    const found = match(source);
    const names = 'names' in found ? found.names : [];
    for (const name of names) highest.set(name, Math.max(priority, highest.get(name) ?? priority));
    if (names.length > 0) continue;
    const why = 'problem' in found ? found.problem : 'it matches no group that is sized now';
    translation.leave(`priority ${priority} for "${shorten(source, 100)}"`, why);
  }
  const last = Math.min(1, ...highest.values()) - 1;
  for (const { name, groups } of pools) {
    const priorities = groups.map((group) => highest.get(group.name));
    const priority = priorities.at(-1) ?? (last < 0 ? last : undefined);
    if (priority !== undefined) translation.carry(SETTING, 'priority', priority, name);
    if (listDistinct(priorities.map((each) => each ?? last)).length > 1)
      translation.leave(`the priorities within the pool ${name}`, "a pool has one, which is its newest group's");
  }
}

function parseRules(text: string): { priority: number; source: string }[] | undefined {
  try {
    // Every scalar is text, so an expression such as 1.20 stays as it is written.
    const values: unknown =
      text.length > MAX_LENGTH ? undefined : parse(text, { schema: 'failsafe', logLevel: 'error' });
    return Object.entries(prioritiesSchema.parse(values)).flatMap(([priority, sources]) =>
      (sources || []).map((source) => ({ priority: Number(priority), source })),
    );
  } catch {
    return undefined;
  }
}
