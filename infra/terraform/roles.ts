import type { RolePlan } from '../blueprint/parts.ts';
import type { Statement } from '../blueprint/site.ts';
import { dependOn, refer, renderResource, type Section, TAGS } from './blocks.ts';
import { toPlaceholder } from './strings.ts';
import { type Expression, hcl } from './values.ts';

/** What the provider leaves of a role's 64 characters, beside the suffix that it adds. */
const NAME_PREFIX_LENGTH = 38;

export function encodePolicy(statements: Statement[]): Expression {
  return hcl`jsonencode(${{ Version: '2012-10-17', Statement: statements }})`;
}

export function renderRole(label: string, plan: RolePlan): Section[] {
  const { name, path, trust, statements, managed = [] } = plan;
  const role = refer(`aws_iam_role.${label}`, 'name');
  const suffix = `-${label}-`;
  const start = toPlaceholder(`substr(local.prefix, 0, ${NAME_PREFIX_LENGTH - suffix.length})`);
  return [
    renderResource(
      `aws_iam_role.${label}`,
      {
        ...(name ? { name } : { name_prefix: start + suffix }),
        path,
        permissions_boundary: hcl`var.permissions_boundary`,
      },
      { assume_role_policy: encodePolicy([trust]) },
      TAGS,
    ),
    statements.length > 0 &&
      renderResource(
        `aws_iam_role_policy.${label}`,
        { name: 'poolkeeper', role },
        { policy: encodePolicy(statements) },
        // Rights that outgrow this policy are in their new place before they leave it.
        dependOn(listAttachments(label, plan)),
      ),
    ...managed.flatMap((each, index) => [
      renderResource(
        `aws_iam_policy.${label}_${index}`,
        { name: `${role}-${index}` },
        { policy: encodePolicy(each) },
        TAGS,
      ),
      renderResource(`aws_iam_role_policy_attachment.${label}_${index}`, {
        role,
        policy_arn: refer(`aws_iam_policy.${label}_${index}`, 'arn'),
      }),
    ]),
  ];
}

/** The resources that have to exist before the role has its rights. */
export function listPolicies(label: string, plan: RolePlan): string[] {
  return plan.statements.length > 0 ? [`aws_iam_role_policy.${label}`] : listAttachments(label, plan);
}

function listAttachments(label: string, { managed = [] }: RolePlan): string[] {
  return managed.map((_, index) => `aws_iam_role_policy_attachment.${label}_${index}`);
}
