import type { Names } from '../../../infra/blueprint/names.ts';
import type { Account } from '../../aws/account.ts';
import type { Group } from '../../cluster/group.ts';
import type { Config } from '../../config/schema.ts';
import { toMessage } from '../../primitives/errors.ts';
import { quote } from '../../text/shell.ts';

/** Whatever is not ok says how to mend it. */
export type Finding = { status: 'ok'; detail: string } | { status: 'warning' | 'failed'; detail: string; fix: string };

export type Check = Finding & { subject: string; check: string };

/** The deployment that is being checked: the one in the caller's account and region. */
export interface Deployment {
  config: Config;
  stage: string;
  names: Names;
  aws: Account;
  place: { partition: string; account: string; region: string };
}

export const pass = (detail: string): Finding => ({ status: 'ok', detail });
export const warn = (detail: string, fix: string): Finding => ({ status: 'warning', detail, fix });
export const fail = (detail: string, fix: string): Finding => ({ status: 'failed', detail, fix });

/** Runs one check. One that cannot be made has failed, and stops no other. */
export async function examine(
  subject: string,
  check: string,
  find: () => Promise<Finding | Finding[]>,
  fixIfUnable = 'Run this with credentials that may make that call.',
): Promise<Check[]> {
  const findings = await find().catch((error: unknown) => fail(toMessage(error), fixIfUnable));
  return [findings].flat().map((finding) => ({ subject, check, ...finding }));
}

export function toSuspendCommand({ name }: Group): string {
  return `aws autoscaling suspend-processes --scaling-processes AZRebalance --auto-scaling-group-name ${quote(name)}`;
}
