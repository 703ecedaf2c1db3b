import { parseArnAccount } from '../primitives/arn.ts';

interface Identity {
  name?: string | undefined;
  selector?: Record<string, string> | undefined;
  region?: string | undefined;
  roleArn?: string | undefined;
}

export function findAccountId({ roleArn }: Pick<Identity, 'roleArn'>): string | undefined {
  return roleArn === undefined ? undefined : parseArnAccount(roleArn);
}

export function parseClusterName(id: string): string {
  return id.slice(id.lastIndexOf('/') + 1);
}

/** The name, qualified by as much as the file says, so that namesakes in other accounts and regions stay apart. */
export function toClusterId(each: Identity): string {
  const selected = Object.entries(each.selector ?? {}).map(([key, value]) => `${key}=${value}`);
  return [findAccountId(each), each.region, each.name ?? `[${selected.sort().join()}]`].filter(Boolean).join('/');
}
