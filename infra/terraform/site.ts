import type { Config } from '../../lib/config/schema.ts';
import { parseArnAccount } from '../../lib/primitives/arn.ts';
import { deriveNames } from '../blueprint/names.ts';
import type { Site } from '../blueprint/site.ts';
import { addComment, type Rule, renderBlock, renderLifecycle, type Section } from './blocks.ts';
import { hasPlaceholder, replaceInStrings, toPlaceholder } from './strings.ts';
import { hcl } from './values.ts';

export const STAGE = toPlaceholder('var.stage');
export const PREFIX = toPlaceholder('local.prefix');

/** Wherever the caller's provider points. */
export const PROVIDER_SITE: Site = {
  partition: toPlaceholder('local.partition'),
  account: toPlaceholder('local.account_id'),
  region: toPlaceholder('local.region'),
  isDeferred: hasPlaceholder,
  parseAccount: (arn) => parseArnAccount(arn) ?? '',
};

/** Older releases of the provider do not know the functions' runtime. */
export const VERSIONS = renderBlock(
  'terraform',
  { required_version: '>= 1.5' },
  renderBlock('required_providers', { aws: { source: 'hashicorp/aws', version: '>= 6.21' } }),
);

/** The prefix as the blueprint spells it. */
export function derivePrefix(config: Config): string {
  return deriveNames(config, { stage: STAGE }, hasPlaceholder).prefix;
}

export function referToPrefix<Plan>(plan: Plan, config: Config): Plan {
  return replaceInStrings(plan, derivePrefix(config), PREFIX);
}

/** The data sources and locals that the placeholders above stand for. */
export function renderSite(config: Config, rules: Rule[]): Section[] {
  return [
    renderBlock('data "aws_partition" "current"'),
    renderBlock('data "aws_caller_identity" "current"'),
    renderBlock('data "aws_region" "current"'),
    renderBlock(
      'locals',
      {
        partition: hcl`data.aws_partition.current.partition`,
        account_id: hcl`data.aws_caller_identity.current.account_id`,
        region: hcl`data.aws_region.current.region`,
      },
      addComment('Starts the name of everything.', { prefix: derivePrefix(config) }),
    ),
    rules.length > 0 &&
      addComment(
        'Stops a plan for an account or a region that the configuration does not fit.',
        renderBlock('resource "terraform_data" "place"', renderLifecycle(rules)),
      ),
  ];
}
