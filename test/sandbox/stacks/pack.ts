import { cpSync, existsSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { runOffline } from './synthesize.ts';

/** `npm pack` of the checkout as it is now. It packs a copy, since packing rebuilds dist under the other tests. */
export async function packCheckout(folder: string) {
  const copy = join(folder, 'source');
  const { stdout: listed } = await runOffline('git', ['ls-files', '--cached', '--others', '--exclude-standard', '-z']);
  for (const file of listed.split('\0').filter((name) => existsSync(name))) cpSync(file, join(copy, file));
  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'));
  const { stdout } = await runOffline('npm', ['pack', '--silent'], { cwd: copy });
  return join(copy, stdout.trim());
}
