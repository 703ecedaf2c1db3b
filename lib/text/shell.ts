/** A word as a POSIX shell has to be given it, for the commands that operators are told to run. */
export function quote(word: string): string {
  return /^[\w./:=@+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
