// Names with "*" for any characters and "?" for one, as IAM has them.

export function isPattern(text: string): boolean {
  return /[*?]/.test(text);
}

/** It goes back only to the last "*". A regular expression could take for ever over a pattern that has many. */
export function matchesPattern(pattern: string, name: string): boolean {
  let [at, star, skipped] = [0, -1, 0];
  for (let index = 0; index < name.length; ) {
    if (pattern[at] === '*') [star, skipped, at] = [at, index, at + 1];
    else if (pattern[at] === '?' || pattern[at] === name[index]) [at, index] = [at + 1, index + 1];
    else if (star < 0) return false;
    else [at, index, skipped] = [star + 1, skipped + 1, skipped + 1];
  }
  return /^\**$/.test(pattern.slice(at));
}

/** Terraform ends a generated name with the time to the second, and mostly with twelve more digits in hexadecimal. */
const GENERATED_SUFFIX = /20\d{12}([\da-f]{12})?$/;

/** What stays of a name when Terraform replaces its group. Undefined if the name was not generated. */
export function findNamePrefix(name: string): string | undefined {
  const suffix = GENERATED_SUFFIX.exec(name);
  return suffix ? name.slice(0, suffix.index) : undefined;
}
