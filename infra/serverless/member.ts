import { InputError } from '../../lib/primitives/errors.ts';
import { planMember } from '../blueprint/member.ts';
import { readInvocation } from './invocation.ts';
import {
  buildPlainResources,
  buildQueueResources,
  buildRoleResources,
  DEAD_LETTER_QUEUE,
  merge,
  toArn,
  toRuleResource,
} from './resources.ts';

/** The values of serverless.member.yml. */
export async function describe(options: unknown): Promise<object> {
  const { stage, params, config, site } = await readInvocation(options, ['account', 'hubAccount', 'hubRegion']);
  const { account, hubAccount, hubRegion } = params;
  if (!account || !hubAccount || !hubRegion)
    throw new InputError('A member needs the parameters account, hubAccount and hubRegion.');
  const hub = { account: hubAccount, region: hubRegion };
  const { roles, forwarding, monitoring, provisioned, warnings } = planMember(
    config,
    { stage, hub },
    { ...site, account },
  );
  for (const warning of warnings) console.warn(`Warning: ${warning}`);

  const resources = [
    ...roles.map((role) => buildRoleResources(role.id, role)),
    ...buildPlainResources(monitoring, []),
    ...buildPlainResources(
      provisioned,
      roles.map(({ id }) => id),
    ),
  ];
  if (forwarding) {
    const target = { Arn: forwarding.busArn, RoleArn: toArn('ForwarderRole') };
    resources.push(
      buildQueueResources(DEAD_LETTER_QUEUE, forwarding.deadLetter),
      buildRoleResources('ForwarderRole', forwarding.role),
      ...forwarding.rules.map((rule) => toRuleResource(rule, { EventPattern: rule.pattern }, target)),
    );
  }
  return { service: `${config.name}-member`, stage, region: site.region, resources: merge(resources) };
}
