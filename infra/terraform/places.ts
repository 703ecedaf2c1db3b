import type { Config } from '../../lib/config/schema.ts';
import { listSettings } from '../../lib/config/settings.ts';
import { parseArnRegion } from '../../lib/primitives/arn.ts';
import { listDistinct } from '../../lib/primitives/collections.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import { checkRegions } from '../blueprint/alarm-topics.ts';
import { findRepeatedClusters } from '../blueprint/checks.ts';
import type { Rule } from './blocks.ts';
import { PROVIDER_SITE } from './site.ts';
import { hcl } from './values.ts';

// The blueprint's refusals that depend on where the hub is, tried for each place that the configuration names.

export function listRegions(config: Config): string[] {
  return listDistinct(listSettings(config).map(({ region }) => region));
}

/** The regions in which every cluster with topics of its own has one. Undefined if any region will do. */
export function listAlarmRegions(config: Config): string[] | undefined {
  const topics = listSettings(config).flatMap(({ alarmTopicArns = [] }) => alarmTopicArns);
  if (!config.deployment.monitoring || topics.length === 0) return undefined;
  const named = listDistinct(topics.map(parseArnRegion));
  const regions = named.filter((region) => checkRegions(config, { ...PROVIDER_SITE, region }).problems.length === 0);
  if (regions.length > 0) return regions;
  throw new InputError(
    `The alarms are in the hub's region, so each cluster's alarmTopicArns needs a topic there. None of ${named.join(', ')} has one for each.`,
  );
}

export function requireFittingPlace(config: Config): Rule[] {
  const regions = listAlarmRegions(config);
  const reachesTopics = regions && {
    condition: hcl`contains(${regions}, local.region)`,
    error_message: `The alarms are in the hub's region, so each cluster's alarmTopicArns needs a topic in ${PROVIDER_SITE.region}.`,
  };
  return [...requireDistinctClusters(config), ...(reachesTopics ? [reachesTopics] : [])];
}

/** Two entries can turn out to be one cluster, once the hub's account and region are known. */
function requireDistinctClusters(config: Config): Rule[] {
  const roles = listDistinct(config.clusters.map(({ roleArn }) => roleArn));
  const accounts = [undefined, ...listDistinct(roles.map(PROVIDER_SITE.parseAccount))];
  const findProblems = (account = PROVIDER_SITE.account, region = PROVIDER_SITE.region): string[] =>
    findRepeatedClusters(config, { ...PROVIDER_SITE, account, region });
  return accounts.flatMap((account) =>
    [undefined, ...listRegions(config)].flatMap((region) => {
      const isElsewhere = [account && hcl`local.account_id != ${account}`, region && hcl`local.region != ${region}`];
      const [first, second] = isElsewhere.filter(Boolean);
      const covered = second ? [...findProblems(account), ...findProblems(undefined, region)] : [];
      return findProblems(account, region)
        .filter((problem) => !covered.includes(problem))
        .map((error_message) => ({ condition: second ? hcl`${first} || ${second}` : hcl`${first}`, error_message }));
    }),
  );
}
