import { findAccountId } from '../../lib/config/cluster-id.ts';
import { fillInValues } from '../../lib/config/deferred.ts';
import type { ClusterSettings, Config } from '../../lib/config/schema.ts';
import { listSettings } from '../../lib/config/settings.ts';
import { type Member, planMember } from '../blueprint/member.ts';
import type { MemberRole } from '../blueprint/member-role.ts';
import { refer, type Section } from './blocks.ts';
import { type Module, renderFiles, renderPurpose } from './module.ts';
import { renderMonitoring } from './monitoring.ts';
import { renderOutput, renderQueueOutputs, renderRoleOutputs } from './outputs.ts';
import { renderHookOutput, renderProvision } from './provision.ts';
import { renderQueue } from './queues.ts';
import { listPolicies, renderRole } from './roles.ts';
import { referToRules, renderRules } from './rules.ts';
import { PROVIDER_SITE, referToPrefix, renderSite, STAGE, VERSIONS } from './site.ts';
import { showPlaceholders } from './strings.ts';
import { hcl } from './values.ts';
import { renderCommonVariables } from './variables.ts';

export interface Place {
  account: string;
  region: string;
}

/** The module for one more account or region. Its place chooses the clusters, so it cannot be left to the provider. */
export function buildMemberModule(config: Config, place: Place, hub: Place): Module {
  const site = { ...PROVIDER_SITE, ...place };
  const member = referToPrefix(planMember(config, { stage: STAGE, hub }, site), config);
  const { roles, forwarding, warnings } = member;
  const isHere = (cluster: ClusterSettings): boolean =>
    (findAccountId(cluster) ?? hub.account) === place.account && (cluster.region ?? hub.region) === place.region;
  const isInPlace = {
    condition: hcl`local.account_id == ${place.account} && local.region == ${place.region}`,
    error_message: `This module is for ${place.account}/${place.region}, and its provider is for ${PROVIDER_SITE.account}/${PROVIDER_SITE.region}.`,
  };
  const answerers = [
    ...roles.flatMap((role) => listPolicies(labelRole(role), role)),
    ...(forwarding ? ['aws_cloudwatch_event_target.forward'] : []),
  ];
  const arns = listSettings(config)
    .filter(isHere)
    .flatMap(({ roleArn = '' }) =>
      roles.filter(({ name }) => roleArn.endsWith(`/${name}`)).map((role) => [roleArn, referToRole(role)]),
    );
  const files = renderFiles({
    'versions.tf': [VERSIONS],
    'variables.tf': renderCommonVariables(config, config.clusters.filter(isHere)),
    'main.tf': [renderPurpose(`--member ${place.account}/${place.region}`), ...renderSite(config, [isInPlace])],
    'iam.tf': [
      ...roles.flatMap((role) => renderRole(labelRole(role), role)),
      ...(forwarding ? renderRole('forwarder', forwarding.role) : []),
    ],
    ...(forwarding && renderForwarding(forwarding)),
    'monitoring.tf': renderMonitoring(member.monitoring, site),
    'clusters.tf': renderProvision(fillInValues(member.provisioned, Object.fromEntries(arns)), answerers),
    'outputs.tf': [...renderOutputs(member), renderHookOutput(config, listSettings(config).filter(isHere))],
  });
  return { files, warnings: warnings.map(showPlaceholders) };
}

function renderForwarding(forwarding: NonNullable<Member['forwarding']>): Record<string, Section[]> {
  const { busArn, role, rules, deadLetter } = forwarding;
  return {
    'queues.tf': renderQueue('dead_letter', fillInValues(deadLetter, referToRules('forward', rules))),
    'events.tf': renderRules('forward', rules, {
      target: { arn: busArn, role_arn: hcl`aws_iam_role.forwarder.arn` },
      after: listPolicies('forwarder', role),
    }),
  };
}

function renderOutputs({ roles, forwarding }: Member): Section[] {
  const byName = Object.fromEntries(roles.map((role) => [role.name, referToRole(role)]));
  return [
    renderOutput('role_arns', "The ARNs of the roles that the clusters' roleArn name, by name.", byName),
    ...(forwarding
      ? [
          ...renderRoleOutputs('forwarder', 'the role that forwards events to the hub'),
          ...renderQueueOutputs('dead_letter', 'the queue of events that could not be forwarded'),
        ]
      : []),
  ];
}

function referToRole(role: MemberRole): string {
  return refer(`aws_iam_role.${labelRole(role)}`, 'arn');
}

function labelRole({ name = '' }: MemberRole): string {
  return `member_${name.replace(/\W/g, '_').toLowerCase()}`;
}
