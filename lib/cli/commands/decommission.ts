import type * as z from 'zod';
import { recordPools } from '../../controllers/observe/whole-cluster.ts';
import { DELETED_WHEN_EMPTY } from '../../decommission/advance.ts';
import { InputError } from '../../primitives/errors.ts';
import { buildConfirmations, buildRequest } from '../decommission-request.ts';
import { flag } from '../options.ts';
import { requestOptions, runRequests } from '../request.ts';

export const decommissionOptions = requestOptions.extend({ orphans: flag });

export async function decommission(options: z.output<typeof decommissionOptions>, words: string[]): Promise<number> {
  if (options.orphans === words.length > 0) throw new InputError('Name a pool or a node, or give --orphans.');
  return runRequests(options, {
    async prepare(cluster) {
      const snapshot = await recordPools(cluster, Date.now());
      const requests = options.orphans
        ? buildConfirmations(snapshot, cluster.config)
        : [buildRequest(words, options.cancel, snapshot, cluster.config)];
      if (requests.length === 0) console.error('No orphan is waiting to be confirmed.');
      return { requests, supposed: requests.reduce((sum, { suppose }) => suppose(sum), snapshot) };
    },
    describe(cluster, preview) {
      const machines = options.orphans ? 'the machines of these pools' : (words.at(-1) ?? '');
      const deletes = preview.some(
        ({ action, detail }) => action === 'delete-pool' || detail?.includes(DELETED_WHEN_EMPTY),
      );
      return `This drains and terminates ${machines} in ${cluster}${deletes ? ', and deletes the pool' : ''}.`;
    },
  });
}
