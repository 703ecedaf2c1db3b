import * as z from 'zod';
import { chooseRegion } from '../../lib/aws/user-settings.ts';
import { region as regionName } from '../../lib/config/aws-values.ts';
import { MAX_CONFIG_BYTES, parseConfig } from '../../lib/config/load.ts';
import type { Config } from '../../lib/config/schema.ts';
import { parseArnAccount } from '../../lib/primitives/arn.ts';
import { InputError, parseAs } from '../../lib/primitives/errors.ts';
import { readText } from '../../lib/text/read.ts';
import { DEFAULT_STAGE } from '../blueprint/names.ts';
import type { Site } from '../blueprint/site.ts';

const DEFAULT_REGION = 'us-east-1';

const optionsSchema = z.object({
  stage: z.string().nullish(),
  region: regionName.nullish(),
  // Serverless Framework 4 passes the short forms on as they were typed.
  s: z.string().nullish(),
  r: regionName.nullish(),
  param: z.union([z.string(), z.array(z.string())]).nullish(),
});

export interface Invocation {
  stage: string;
  params: Record<string, string | undefined>;
  config: Config;
  configText: string;
  site: Site;
}

/** What the command line asks for. A parameter that is not one of `known` is refused, since it would do nothing. */
export async function readInvocation(given: unknown, known: string[]): Promise<Invocation> {
  const options = parseAs(optionsSchema, given, 'The command line');
  const pairs = [options.param ?? []].flat().map((pair) => pair.split(/=(.*)/s, 2));
  const allowed = ['config', ...known];
  const unknown = pairs.find(([key = '']) => !allowed.includes(key));
  if (unknown) throw new InputError(`There is no parameter "${unknown[0]}". The parameters are ${allowed.join(', ')}.`);
  const params: Invocation['params'] = Object.fromEntries(pairs);

  const file = params.config ?? 'poolkeeper.yaml';
  const configText = await readText(file, MAX_CONFIG_BYTES);
  return {
    stage: options.stage ?? options.s ?? DEFAULT_STAGE,
    params,
    configText,
    config: parseConfig(configText, file),
    site: {
      partition: toPseudoParameter('Partition'),
      account: toPseudoParameter('AccountId'),
      // The CLI's region, so that what is deployed is what `poolkeeper init` and `doctor` looked at.
      region: options.region ?? options.r ?? (await chooseRegion()) ?? DEFAULT_REGION,
      isDeferred: () => false,
      parseAccount: (arn) => parseArnAccount(arn) ?? '',
    },
  };
}

function toPseudoParameter(name: string): string {
  return `\${AWS::${name}}`;
}
