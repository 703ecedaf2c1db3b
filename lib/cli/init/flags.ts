import { parse } from 'shell-quote';
import type { Installed } from '../../kube/installed.ts';
import { remember } from '../../primitives/collections.ts';

export interface Flag {
  /** As the user knows it: `--name`, or the name of a variable. */
  label: string;
  /** In the order given. Where a flag takes one value, the last counts. */
  values: string[];
}

export type Flags = Map<string, Flag>;

export interface Syntax {
  /** Go's `flag` stops at the first word that is no flag. `pflag` goes on, and takes "_" for "-". */
  library: 'flag' | 'pflag';
  /** Undefined for a flag that we do not know. */
  takesValue(name: string): boolean | undefined;
}

const SHELL = /(^|\/)(ba|a|da)?sh$/;
const FLAG = /^--?([a-z][\w.-]{0,79})(?:=(.*))?$/is;

/** The words that the program itself gets, without any shell or wrapper that starts it. */
export function listArguments({ command, args, variables }: Installed, program: RegExp): string[] {
  const all = [...command, ...args];
  const option = SHELL.test(all[0] ?? '') ? all.findIndex((word) => /^-[a-z]{0,5}c[a-z]{0,5}$/.test(word)) : -1;
  const script = option > 0 ? all[option + 1] : undefined;
  const commands = script === undefined ? [all] : splitScript(script, variables);
  const isProgram = (word: string, index: number, words: string[]): boolean =>
    program.test(word) && !word.includes('=') && !/^--?\w[^=]*$/.test(words[index - 1] ?? '');
  const words = commands.findLast((each) => each.some(isProgram)) ?? commands.at(-1) ?? [];
  const start = words.findIndex(isProgram);
  // With no command, the image starts the program and every word is its own.
  const own = words.slice(start >= 0 ? start + 1 : Math.min(1, command.length));
  // A script hands on the words after its own name.
  const passed = script === undefined ? [] : all.slice(option + 3);
  return own.flatMap((word) => (word === '$(@)' ? passed : word));
}

function splitScript(script: string, variables: Map<string, string>): string[][] {
  const lines = script
    .replaceAll('\\\n', '')
    .replace(/\$\((\w+)\)/g, '$${$1}')
    .split('\n');
  const commands: string[][] = [];
  for (const line of lines) {
    commands.push([]);
    for (const entry of splitLine(line, variables)) {
      if (typeof entry === 'string') commands.at(-1)?.push(entry);
      else if ('pattern' in entry) commands.at(-1)?.push(entry.pattern);
      else commands.push([]);
    }
  }
  return commands.filter((words) => words.length > 0);
}

function splitLine(line: string, variables: Map<string, string>): ReturnType<typeof parse> {
  try {
    return parse(line, (name) => variables.get(name)?.slice(0, 1024) ?? `$(${name})`);
  } catch {
    return [];
  }
}

/** https://pkg.go.dev/flag#hdr-Command_line_flag_syntax */
export function parseFlags(words: string[], { library, takesValue }: Syntax): Flags {
  const flags: Flags = new Map();
  for (let index = 0; index < words.length && words[index] !== '--'; index += 1) {
    const [, given, attached] = FLAG.exec(words[index] ?? '') ?? [];
    if (given === undefined && library === 'flag') break;
    if (given === undefined) continue;
    const name = library === 'pflag' ? given.replaceAll('_', '-') : given;
    const next = words[index + 1];
    // A switch never takes the next word, even if that is "false".
    const takesNext = attached === undefined && (takesValue(name) ?? next?.startsWith('-') === false);
    if (takesNext) index += 1;
    const { values } = remember(flags, name, (): Flag => ({ label: `--${name}`, values: [] }));
    values.push(attached ?? (takesNext ? (next ?? '') : 'true'));
  }
  return flags;
}
