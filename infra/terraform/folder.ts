import { lstat, mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findErrorCode, InputError, toMessage } from '../../lib/primitives/errors.ts';
import { type Module, readPurpose, toMark } from './module.ts';

/** Makes the folder hold the module beside whatever else is there, and returns the names of the old files that it removed. */
export async function writeModule(folder: string, files: Module['files']): Promise<string[]> {
  try {
    await mkdir(folder, { recursive: true });
    const present = (await readdir(folder)).sort();
    const own: string[] = [];
    for (const name of present) if (await isOwn(folder, name)) own.push(name);

    // Some file systems take "Main.tf" for "main.tf".
    const foreign = present.filter((name) => Object.hasOwn(files, name.toLowerCase()) && !own.includes(name));
    if (foreign.length > 0) {
      throw new InputError(
        `it has ${foreign.join(', ')}, which this command did not write. Give the module a folder of its own`,
      );
    }
    await requireSamePurpose(folder, present, own, files);
    for (const [name, content] of Object.entries(files)) await replaceFile(join(folder, name), content);
    const stale = own.filter((name) => !Object.hasOwn(files, name));
    for (const name of stale) await rm(join(folder, name));
    return stale;
  } catch (error) {
    const isFile = findErrorCode(error) === 'EEXIST';
    throw new InputError(`Cannot write to ${folder}: ${isFile ? 'it is not a folder' : toMessage(error)}.`);
  }
}

/** A hub written over a member would destroy it once applied. One among other .tf files would join their module. */
async function requireSamePurpose(
  folder: string,
  present: string[],
  own: string[],
  files: Module['files'],
): Promise<void> {
  if (own.length === 0 && present.some((name) => name.endsWith('.tf')))
    throw new InputError('it holds other Terraform. Give the module a folder of its own');
  const before = own.includes('main.tf') ? readPurpose(await readFile(join(folder, 'main.tf'))) : undefined;
  const after = readPurpose(files['main.tf']);
  if (before && before !== after)
    throw new InputError(`it holds the module of ${before}, and this is that of ${after}. Give each its own folder`);
}

async function isOwn(folder: string, name: string): Promise<boolean> {
  const path = join(folder, name);
  if (!/\.(tf|zip)$/.test(name) || !(await lstat(path)).isFile()) return false;
  const position = (await readFile(path)).indexOf(toMark(name));
  // A zip file has its comments near the end.
  return name.endsWith('.zip') ? position >= 0 : position === 0;
}

/** A file that was cut short could lack its mark, and would then be refused. */
async function replaceFile(path: string, content: Uint8Array): Promise<void> {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    await writeFile(draft, content);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
