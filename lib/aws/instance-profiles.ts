import { GetInstanceProfileCommand, IAMClient } from '@aws-sdk/client-iam';
import type { Aws } from './account.ts';
import { call } from './call.ts';
import { openClients } from './clients.ts';

const openIam = openClients((settings) => new IAMClient(settings));

/** The ARNs of the roles that an instance profile holds. */
export async function listProfileRoles(aws: Aws, arn: string): Promise<string[]> {
  const command = new GetInstanceProfileCommand({ InstanceProfileName: arn.split('/').at(-1) });
  const { InstanceProfile } = await call('iam:GetInstanceProfile', openIam(aws).send(command, aws.options));
  return InstanceProfile?.Roles?.flatMap(({ Arn }) => Arn ?? []) ?? [];
}
