import { InputError } from '../../lib/primitives/errors.ts';
import { planMember } from '../blueprint/member.ts';
import { readInvocation } from './invocation.ts';
import {
  arnOf,
  DEAD_LETTER_QUEUE,
  merged,
  plainResources,
  queueResources,
  roleResources,
  ruleResource,
} from './resources.ts';

/** The values of serverless.member.yml. */
export async function describe(options: unknown): Promise<object> {
  const { stage, params, config, site } = await readInvocation(options, ['account', 'hubAccount', 'hubRegion']);
  const { account, hubAccount, hubRegion } = params;
  if (!account || !hubAccount || !hubRegion)
    throw new InputError('A member needs the parameters account, hubAccount and hubRegion.');
  const hub = { account: hubAccount, region: hubRegion };
  const { roles, forwarding, provisioned, warnings } = planMember(config, { stage, hub }, { ...site, account });
  for (const warning of warnings) console.warn(`Warning: ${warning}`);

  const resources = [
    ...roles.map((role) => roleResources(role.id, role)),
    ...plainResources(
      provisioned,
      roles.map(({ id }) => id),
    ),
  ];
  if (forwarding) {
    const target = { Arn: forwarding.busArn, RoleArn: arnOf('ForwarderRole') };
    resources.push(
      queueResources(DEAD_LETTER_QUEUE, forwarding.deadLetter),
      roleResources('ForwarderRole', forwarding.role),
      ...forwarding.rules.map((rule) => ruleResource(rule, { EventPattern: rule.pattern }, target)),
    );
  }
  return { service: `${config.name}-member`, stage, region: site.region, resources: merged(resources) };
}
