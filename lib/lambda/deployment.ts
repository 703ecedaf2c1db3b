import * as z from 'zod';
import { Queues } from '../aws/queues.ts';
import { loadConfig } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import { parseAs } from '../model/errors.ts';

const variable = z.string({ error: 'not set' }).min(1, { error: 'not set' });
const environmentSchema = z.object({
  POOLKEEPER_CONFIG: variable,
  POOLKEEPER_WORK_QUEUE_URL: variable,
  POOLKEEPER_DEAD_LETTER_QUEUE_URL: variable,
});

/** What a function knows for as long as it is warm. */
export interface Deployment {
  config: Config;
  queues: Queues;
}

export async function loadDeployment(): Promise<Deployment> {
  const environment = parseAs(environmentSchema, process.env, "The function's environment");
  return {
    config: await loadConfig(environment.POOLKEEPER_CONFIG),
    queues: new Queues({
      work: environment.POOLKEEPER_WORK_QUEUE_URL,
      deadLetter: environment.POOLKEEPER_DEAD_LETTER_QUEUE_URL,
    }),
  };
}
