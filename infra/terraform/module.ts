import { groupBy } from '../../lib/primitives/collections.ts';
import { joinSections, type Section } from './blocks.ts';

export interface Module {
  /** The content of each file, by its name. */
  files: Record<string, Uint8Array>;
  warnings: string[];
}

/** Shows that a file may be replaced or removed. It has the file's name, so that a copy under another is the user's. */
export function toMark(name: string): string {
  return `# ${name} is written by "poolkeeper terraform"`;
}

/** Whose module a folder holds, as its main.tf says. */
export function readPurpose(main: Uint8Array | undefined): string | undefined {
  return /^# This is the module of (.+)\.$/m.exec(Buffer.from(main ?? []).toString())?.[1];
}

export function renderPurpose(purpose: string): string {
  return `# This is the module of ${purpose}.`;
}

/** The files that have anything in them. */
export function renderFiles(sections: Record<string, Section[]>): Module['files'] {
  const texts = Object.entries(sections)
    .map(([name, own]) => ({ name, text: joinSections(own) }))
    .filter(({ text }) => text);
  const headers = texts.flatMap(({ text }) => text.match(/^resource "\S+" "\S+"/gm) ?? []);
  const [repeated] = [...groupBy(headers, (header) => header)].find(([, same]) => same.length > 1) ?? [];
  if (repeated) throw new Error(`Two resources would have one name in Terraform: ${repeated}.`);
  return Object.fromEntries(
    texts.map(({ name, text }) => [name, Buffer.from(`${toMark(name)}, which replaces any edit.\n\n${text}\n`)]),
  );
}
