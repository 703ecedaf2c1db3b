import pMap from 'p-map';
import * as z from 'zod';
import { deriveNames } from '../../../infra/blueprint/names.ts';
import { openAccount, resolveRegion } from '../../aws/account.ts';
import { readCallerArn } from '../../aws/inspect.ts';
import { loadConfig } from '../../config/load.ts';
import type { Config, Selector } from '../../config/schema.ts';
import type { ClientCache } from '../../controllers/client-cache.ts';
import { ClusterRegistry } from '../../controllers/cluster-registry.ts';
import { startTimeLimit } from '../../controllers/time-limit.ts';
import { listObservedIds } from '../../planner/plan.ts';
import { groupBy } from '../../primitives/collections.ts';
import { toMessage } from '../../primitives/errors.ts';
import { MINUTE } from '../../primitives/time.ts';
import { openUserClients } from '../clients.ts';
import { type Check, type Deployment, fail, pass, warn } from '../doctor/check.ts';
import { examineCluster } from '../doctor/cluster.ts';
import { examineDelivery } from '../doctor/delivery.ts';
import { applyKubeContext } from '../kube-context.ts';
import { commonOptions } from '../options.ts';
import { printJson } from '../output.ts';
import { describeObserveMode } from '../render.ts';
import { selectClusters } from '../selection.ts';
import { type Row, renderSection, showWhile } from '../terminal.ts';

const name = z.string().optional();
export const doctorOptions = commonOptions.extend({
  stage: z.string(),
  interruptionQueue: name,
  workQueue: name,
  deadLetterQueue: name,
});
type Options = z.output<typeof doctorOptions>;

export async function runDoctor(options: Options): Promise<number> {
  const config = await loadConfig(options.config);
  const { checks, observing } = await showWhile('Checking', examineAll(config, options));
  const summary = { ok: 0, warning: 0, failed: 0 };
  for (const { status } of checks) summary[status] += 1;

  if (options.output === 'json') printJson({ version: 1, observing, checks, summary });
  else {
    console.log(`${render(checks)}\n\n${summary.ok} ok, ${summary.warning} to look at, ${summary.failed} failed.`);
    if (observing.length > 0) console.log(describeObserveMode(observing));
  }
  return summary.failed > 0 ? 1 : 0;
}

async function examineAll(config: Config, options: Options): Promise<{ checks: Check[]; observing: string[] }> {
  const names = deriveNames(config, options);
  const credentials = { subject: names.prefix, check: 'credentials' };
  let deployment: Deployment;
  let clients: ClientCache;
  const checks: Check[] = [];
  try {
    clients = await openUserClients(config);
    const aws = openAccount({});
    const [region, caller] = [await resolveRegion(aws), await readCallerArn(aws)];
    const [, partition = '', , , account = ''] = caller.split(':');
    deployment = { config, stage: options.stage, names, aws, place: { partition, account, region } };
    checks.push({ ...credentials, ...pass(`${caller} in ${region}`) });
  } catch (error) {
    const fix = 'Set AWS_PROFILE or keys, and AWS_REGION, for the account and region of the deployment.';
    return { checks: [{ ...credentials, ...fail(toMessage(error), fix) }], observing: [] };
  }
  checks.push(...(await examineDelivery(deployment)));

  const clusters = await selectClusters(
    new ClusterRegistry(config, clients, startTimeLimit(MINUTE)),
    options.cluster,
    (subject, error) => {
      checks.push({
        subject,
        check: 'selector',
        ...fail(toMessage(error), 'Check its region and role, and your right to call eks:ListClusters.'),
      });
    },
  );
  await applyKubeContext(clients, clusters, options);
  const isIdle = ({ id }: Selector): boolean =>
    !clusters.some(({ selectedBy }) => selectedBy === id) && !checks.some(({ subject }) => subject === id);
  for (const { id } of options.cluster === undefined ? config.selectors.filter(isIdle) : []) {
    checks.push({
      subject: id,
      check: 'selector',
      ...warn('it covers no cluster', "Compare it with the clusters' tags, and check its region."),
    });
  }
  const examined = await pMap(
    clusters,
    (cluster) => examineCluster(deployment, clients.open(cluster, startTimeLimit(2 * MINUTE))),
    { concurrency: 5 },
  );
  return {
    checks: [...checks, ...examined.flat()],
    observing: listObservedIds(clusters),
  };
}

const STYLES = { ok: 'green', warning: 'yellow', failed: 'red' } as const;

function render(checks: Check[]): string {
  const toRows = (each: Check): Row[] => [
    { label: `${each.status.padEnd(7)}  ${each.check}`, text: each.detail, style: STYLES[each.status] },
    ...(each.status === 'ok' ? [] : [{ label: '', text: `To mend: ${each.fix}` }]),
  ];
  return [...groupBy(checks, ({ subject }) => subject)]
    .map(([subject, own]) => renderSection(subject, own.flatMap(toRows)))
    .join('\n\n');
}
