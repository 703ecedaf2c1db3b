import { writeFile } from 'node:fs/promises';
import * as z from 'zod';
import { encodeSnapshot } from '../../cluster/snapshot.ts';
import { addCostData } from '../../controllers/observe/cost-data.ts';
import { recordCluster } from '../../controllers/observe/whole-cluster.ts';
import { ignoreStatus } from '../../kube/errors.ts';
import { readState } from '../../kube/state.ts';
import { listDistinct } from '../../primitives/collections.ts';
import { toPrintable } from '../../text/printable.ts';
import { commonOptions } from '../options.ts';
import { printJson } from '../output.ts';
import { Session } from '../session.ts';
import { showWhile } from '../terminal.ts';

export const snapshotOptions = commonOptions.extend({ out: z.string() });

export async function saveSnapshot(options: z.output<typeof snapshotOptions>): Promise<number> {
  const session = await Session.open(options, { apply: false, isConfigOptional: true });
  const [failure] = session.plan().entries;
  if (failure) throw new Error(failure.detail);
  const cluster = session.requireOneCluster();
  const isStateOptional = !(await ignoreStatus([403], readState(cluster.kube)));
  const reading = recordCluster(cluster, Date.now(), { isStateOptional }).then((snapshot) =>
    addCostData(cluster, snapshot),
  );
  const taken = await showWhile('Reading', reading);
  if (isStateOptional) console.error('The snapshot lacks any pauses: you have no right to read the state ConfigMap.');
  const { error, pools = [], prices } = taken.costData ?? {};
  const [unread] = listDistinct([error, ...pools.map((pool) => pool.error), ...Object.values(prices?.failures ?? {})]);
  if (unread) console.error(toPrintable(`The snapshot lacks some of what "poolkeeper cost" needs: ${unread}`));
  if (options.out === '-') {
    process.stdout.write(encodeSnapshot(taken));
    return 0;
  }
  await writeFile(options.out, encodeSnapshot(taken));
  const [nodes, pods] = [taken.nodes.length, taken.pods.length];
  if (options.output === 'json') printJson({ version: 1, cluster: taken.cluster, file: options.out, nodes, pods });
  else console.log(toPrintable(`Recorded ${taken.cluster} in ${options.out} (nodes: ${nodes}, pods: ${pods}).`));
  return 0;
}
