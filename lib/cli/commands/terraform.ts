import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import { FUNCTION_NAMES } from '../../../infra/blueprint/functions.ts';
import { writeModule } from '../../../infra/terraform/folder.ts';
import { buildHubModule, packageFunction } from '../../../infra/terraform/hub.ts';
import { buildMemberModule } from '../../../infra/terraform/member.ts';
import type { Module } from '../../../infra/terraform/module.ts';
import { requireMatch } from '../../config/checks.ts';
import { MAX_CONFIG_BYTES, parseConfig } from '../../config/load.ts';
import type { Config } from '../../config/schema.ts';
import { InputError } from '../../primitives/errors.ts';
import { toPrintable } from '../../text/printable.ts';
import { readText } from '../../text/read.ts';
import { commonOptions } from '../options.ts';
import { printJson } from '../output.ts';

const place = requireMatch(/^\d{12}\/[a-z]+(-[a-z]+)+-\d+$/, 'an account and a region, such as 111122223333/us-west-2')
  .transform((text) => ({ account: text.slice(0, 12), region: text.slice(13) }))
  .optional();

export const terraformOptions = commonOptions.extend({
  out: z.string().regex(/^(?!-$)./s, { error: 'must name a folder' }),
  member: place,
  hub: place,
});

export async function writeTerraform(options: z.output<typeof terraformOptions>): Promise<number> {
  const { out, member, hub } = options;
  if (!member !== !hub) throw new InputError("A member's module needs both --member and --hub.");
  if (options.cluster !== undefined)
    throw new InputError('A module serves every cluster of its configuration, so --cluster does not apply.');
  const text = await readText(options.config, MAX_CONFIG_BYTES);
  const config = parseConfig(text, options.config);
  const { files, warnings } = member && hub ? buildMemberModule(config, member, hub) : await packageHub(config, text);
  const removed = await writeModule(out, files);

  for (const warning of warnings) console.error(`Warning: ${toPrintable(warning)}`);
  if (options.output === 'json') printJson({ version: 1, folder: out, files: Object.keys(files), removed, warnings });
  else {
    const note = removed.length > 0 ? `, and removed ${removed.join(', ')}` : '';
    console.log(toPrintable(`Wrote the module to ${out}${note}.`));
    console.log('Next: apply it, apply "poolkeeper rbac" to each cluster, and run "poolkeeper doctor".');
  }
  return 0;
}

async function packageHub(config: Config, configText: string): Promise<Module> {
  const module = buildHubModule(config);
  for (const name of FUNCTION_NAMES) {
    // This file runs as dist/cli/index.mjs.
    const bundle = await readFile(new URL(`../functions/${name}/index.mjs`, import.meta.url));
    Object.assign(module.files, packageFunction(name, bundle, configText));
  }
  return module;
}
