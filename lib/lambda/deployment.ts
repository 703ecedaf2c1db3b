import * as z from 'zod';
import { Queues } from '../aws/queues.ts';
import { fillInValues } from '../config/deferred.ts';
import { loadConfig, MAX_CONFIG_BYTES, parseConfig } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import { parseAs, parseJson } from '../primitives/errors.ts';
import { readText } from '../text/read.ts';

const variable = z.string({ error: 'not set' }).min(1, { error: 'not set' });
const environmentSchema = z.object({
  POOLKEEPER_CONFIG: variable,
  POOLKEEPER_WORK_QUEUE_URL: variable,
  POOLKEEPER_DEAD_LETTER_QUEUE_URL: variable,
  POOLKEEPER_DEPLOYMENT: variable.optional(),
  POOLKEEPER_CONFIG_VALUES: variable.optional(),
});

/** What a function knows for as long as it is warm. */
export interface Deployment {
  /** What its metrics are filed under. */
  name: string;
  config: Config;
  queues: Queues;
}

export async function loadDeployment(): Promise<Deployment> {
  const environment = parseAs(environmentSchema, process.env, "The function's environment");
  const config = await loadPackagedConfig(environment.POOLKEEPER_CONFIG, environment.POOLKEEPER_CONFIG_VALUES);
  return {
    name: environment.POOLKEEPER_DEPLOYMENT ?? config.name,
    config,
    queues: new Queues({
      work: environment.POOLKEEPER_WORK_QUEUE_URL,
      deadLetter: environment.POOLKEEPER_DEAD_LETTER_QUEUE_URL,
    }),
  };
}

async function loadPackagedConfig(file: string, values: string | undefined): Promise<Config> {
  if (values === undefined) return loadConfig(file);
  const what = 'POOLKEEPER_CONFIG_VALUES';
  const deferred = parseAs(z.record(z.string(), z.string()), parseJson(values, what), what);
  const packaged = parseJson(await readText(file, MAX_CONFIG_BYTES), file);
  return parseConfig(JSON.stringify(fillInValues(packaged, deferred)), file);
}
