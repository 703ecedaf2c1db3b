import { listGroupClusters } from '../../aws/tags.ts';
import type { Group } from '../../cluster/group.ts';
import { pool as poolSchema } from '../../config/pools.ts';
import { compareBy, groupBy, listDistinct } from '../../primitives/collections.ts';
import { findNamePrefix, isPattern, matchesPattern } from '../../primitives/pattern.ts';
import { findRules, identifyGroup } from '../../providers/kinds.ts';
import type { PoolRules } from '../../providers/pool-rules.ts';
import { toPrintable } from '../../text/printable.ts';

export interface Pool {
  name: string;
  key: PoolRules['configKey'];
  /** The name of its group, or a pattern. */
  pattern: string;
  /** By name, which for generated names is from old to new. */
  groups: Group[];
}

/** The pools that a cluster's groups make, and the groups that no entry can name apart from the others. */
export function proposePools(cluster: string, all: Group[]): { pools: Pool[]; unlisted: Group[] } {
  const findPrefix = (group: Group): string | undefined =>
    (isTagged(group, cluster) && findNamePrefix(readName(group))) || undefined;
  const sorted = all.toSorted(compareBy(readName));
  const alike = groupBy(sorted, (group) => JSON.stringify([readKey(group), findPrefix(group) ?? [readName(group)]]));
  const found = [...alike.values()].flatMap((groups) => {
    const prefix = groups[0] && findPrefix(groups[0]);
    const together =
      prefix && choosePattern(prefix.replace(/[-_.]+$/, '') || prefix, listPatterns(prefix, groups), groups, all);
    if (together) return together;
    return [...groupBy(groups, readName)].flatMap(([name, same]) => {
      const pool = choosePattern(name, [replaceSpecial(name)], same, all);
      return pool && (!isPattern(pool.pattern) || same.every((group) => isTagged(group, cluster))) ? pool : [];
    });
  });
  const listed = new Set(found.flatMap(({ groups }) => groups));
  return { pools: makeNamesDistinct(found), unlisted: sorted.filter((group) => !listed.has(group)) };
}

/** From the widest to the narrowest. All but the last take a suffix of either length. */
function listPatterns(prefix: string, [first]: Group[]): string[] {
  const start = replaceSpecial(prefix);
  const length = (first ? readName(first).length : 0) - prefix.length;
  return [`${start}*`, `${start}20*`, `${start}${'20'.padEnd(14, '?')}*`, `${start}${'20'.padEnd(length, '?')}`];
}

/** The pool with the first of the patterns that matches its own groups and no other. */
function choosePattern(name: string, patterns: string[], groups: Group[], all: Group[]): Pool | undefined {
  const [first] = groups;
  if (!first) return undefined;
  const key = readKey(first);
  // A managed node group has an Auto Scaling group too, which a pattern for those can match.
  const matches = (pattern: string, group: Group): boolean => {
    const subject = key === 'nodeGroup' ? group.nodeGroup : group.name;
    return subject !== undefined && matchesPattern(pattern, subject);
  };
  const pattern = patterns.find(
    (each) =>
      poolSchema.safeParse({ name, [key]: each }).success &&
      all.every((group) => matches(each, group) === groups.includes(group)),
  );
  return pattern === undefined ? undefined : { name: replaceSpecial(name, '-'), key, pattern, groups };
}

/** A group that is named in full keeps its name, and a number tells any other from it. */
function makeNamesDistinct(pools: Pool[]): Pool[] {
  const wanted = new Set(pools.map(({ name }) => name));
  const names = new Map<Pool, string>();
  for (const [name, same] of groupBy(pools, (pool) => pool.name)) {
    let number = 1;
    for (const pool of same.toSorted(compareBy(({ pattern }) => isPattern(pattern))).slice(1)) {
      while (number === 1 || wanted.has(`${name}-${number}`)) number += 1;
      names.set(pool, `${name}-${number}`);
      wanted.add(`${name}-${number}`);
    }
  }
  return pools.map((pool) => ({ ...pool, name: names.get(pool) ?? pool.name }));
}

/** The characters that a pattern cannot hold, or that nobody could see in the file. */
function replaceSpecial(text: string, standIn = '?'): string {
  const isSpecial = (character: string): boolean =>
    /[*?:$\u00a0\ufeff]/.test(character) || toPrintable(character) !== character;
  return [...text].map((character) => (isSpecial(character) ? standIn.repeat(character.length) : character)).join('');
}

/** A pattern matches only the groups that are. */
function isTagged(group: Group, cluster: string): boolean {
  return listGroupClusters(group).includes(cluster);
}

function readName(group: Group): string {
  return identifyGroup(group).name;
}

function readKey(group: Group): Pool['key'] {
  return findRules(identifyGroup(group)).configKey;
}

/** The groups that a hook could be provisioned on. It takes a name, which a generated one does not stay. */
export function listHookableGroups(pools: Pool[]): string[] {
  const own = pools.filter(({ groups }) => groups.every((group) => !findRules(identifyGroup(group)).drainsItself));
  return listDistinct(own.map(({ pattern }) => (isPattern(pattern) ? undefined : pattern)));
}
