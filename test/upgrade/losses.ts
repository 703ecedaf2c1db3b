/** Each value of `before` that `after` lacks or has changed, with its path. What `after` adds is no difference. */
export function listLosses(before, after, path = ''): { path: string; before: unknown; after: unknown }[] {
  if (before === undefined) return [];
  const isNested = [before, after].every((each) => typeof each === 'object' && each !== null);
  if (!isNested) return Object.is(before, after) ? [] : [{ path, before, after }];
  const keys = [...Object.keys(before), ...(Array.isArray(before) ? ['length'] : [])];
  return keys.flatMap((key) => listLosses(before[key], after[key], `${path}.${key}`));
}
