import { stringify } from 'yaml';
import type { ClusterAccess } from '../aws/inspect.ts';
import type { Group } from '../cluster/group.ts';
import { listDistinct } from '../primitives/collections.ts';
import { findRules, identifyGroup } from '../providers/kinds.ts';

export interface Found extends ClusterAccess {
  name: string;
  groups: Group[];
}

const toScalar = (text: string): string =>
  stringify([text], { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 }).trim().slice(1, -1);

/** A first configuration, which changes nothing until someone edits it. */
export function buildStarterConfig(clusters: Found[], region: string, schemaPath: string): string {
  return `# yaml-language-server: $schema=${schemaPath}
version: 1

# observe decides and reports but changes nothing. Set enforce once the logs look right, then
# apply "poolkeeper rbac" again and redeploy.
mode: observe

# Queue names come from the stage unless they are set.
# queues: { interruption: acme-interruptions, work: acme-work, deadLetter: acme-dead-letters }

clusters:
${clusters.map((cluster) => renderCluster(cluster, region).join('\n')).join('\n\n')}
`;
}

function renderCluster({ name, usesAccessEntries, isOpenToLambda, groups }: Found, region: string): string[] {
  const selfManaged = groups
    .filter((group) => !findRules(identifyGroup(group)).drainsItself)
    .map(({ name }) => toScalar(name));
  const pools = groups
    .map(identifyGroup)
    .map((id) => `{ name: ${toScalar(id.name)}, ${findRules(id).configKey}: ${toScalar(id.name)} }`);
  return [
    `  - name: ${toScalar(name)}`,
    `    # Found in ${region}. Deployed anywhere else, Poolkeeper needs "region: ${region}" here.`,
    ...(isOpenToLambda
      ? []
      : ['    # Its endpoint is restricted, so the functions need deployment.vpc: { subnetIds, securityGroupIds }.']),
    '    provision:',
    usesAccessEntries
      ? '      # Lets the functions in, as the Kubernetes group "poolkeeper".'
      : '      # This cluster takes no access entries. Map the functions\' role to the group "poolkeeper" in aws-auth.',
    `      accessEntry: ${usesAccessEntries}`,
    ...(selfManaged.length > 0
      ? [
          '      # With enforce, a hook makes a scale-in wait for the drain.',
          `      # terminateHooks: [${selfManaged.join(', ')}]`,
        ]
      : []),
    '    # interruptions:',
    '    #   policies: { rebalance: notify }   # or ignore, cordon, drain, replace',
    '    # Sizes the pools below, but for those that an installed Cluster Autoscaler has.',
    '    # scaling: true',
    ...(pools.length > 0 ? ['    pools:', ...listDistinct(pools).map((pool) => `      - ${pool}`)] : []),
  ];
}
