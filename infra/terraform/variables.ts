import * as z from 'zod';
import { queueName } from '../../lib/config/aws-values.ts';
import { requireMatch } from '../../lib/config/checks.ts';
import type { ClusterConfig, Config } from '../../lib/config/schema.ts';
import { matchesHook } from '../../lib/interruption/policy.ts';
import { groupBy } from '../../lib/primitives/collections.ts';
import { DEFAULT_STAGE, HOOK_KINDS, nameHook, stageName } from '../blueprint/names.ts';
import { type Rule, renderBlock } from './blocks.ts';
import { derivePrefix } from './site.ts';
import { toPlaceholder } from './strings.ts';
import { type Expression, hcl } from './values.ts';

const policyArn = requireMatch(/^arn:aws[a-z-]*:iam::(\d{12}|aws):policy\/.+$/, 'the ARN of an IAM policy');

interface Variable {
  description: string;
  type: Expression;
  default: unknown;
  nullable?: false;
}

export function renderVariable(name: string, variable: Variable, rules: Rule[]): string {
  return renderBlock(`variable "${name}"`, variable, ...rules.map((rule) => renderBlock('validation', rule)));
}

/** The variables that a hub and a member both have. */
export function renderCommonVariables(config: Config, provisioned: ClusterConfig[]): string[] {
  const stage = renderVariable(
    'stage',
    {
      description: "With the configuration's name, starts the name of every resource. A hub and its members share it.",
      type: hcl`string`,
      default: DEFAULT_STAGE,
      nullable: false,
    },
    [requireText('stage', stageName), ...requireAnsweredHooks(config, provisioned)],
  );
  const tags = renderVariable(
    'tags',
    { description: 'Tags for every resource that takes them.', type: hcl`map(string)`, default: {}, nullable: false },
    [
      {
        condition: hcl`alltrue([for key in keys(var.tags) : !startswith(lower(key), "aws:")])`,
        error_message: 'No key of tags may start with "aws:", which AWS keeps for itself.',
      },
    ],
  );
  const boundary = 'The ARN of a policy to set as the permissions boundary of every role.';
  return [stage, tags, renderOptionalText('permissions_boundary', boundary, policyArn)];
}

export function renderQueueName(name: string, queue: string): string {
  return renderOptionalText(name, `A name for the ${queue} queue. It wins over the configuration.`, queueName);
}

function renderOptionalText(name: string, description: string, schema: z.ZodString): string {
  const { condition, error_message } = requireText(name, schema);
  return renderVariable(name, { description, type: hcl`string`, default: null }, [
    { condition: hcl`${toPlaceholder(`var.${name}`)} == null || ${condition}`, error_message },
  ]);
}

/** The schema's own pattern and words, so that an input is held to what the other tools ask. */
function requireText(name: string, schema: z.ZodString): Rule {
  return {
    condition: hcl`can(regex(${z.toJSONSchema(schema).pattern}, ${toPlaceholder(`var.${name}`)}))`,
    error_message: `The ${name} ${schema.safeParse('').error?.issues[0]?.message}.`,
  };
}

/** The stage is part of a hook's name, which each cluster's lifecycleHooks have to match. */
function requireAnsweredHooks(config: Config, clusters: ClusterConfig[]): Rule[] {
  return HOOK_KINDS.flatMap((kind) => {
    const name = nameHook(derivePrefix(config), kind);
    // A pattern that matches the placeholder matches any stage.
    const asking = clusters.filter(
      ({ provision, interruptions }) => provision?.[`${kind}Hooks`].length && !matchesHook(name, interruptions),
    );
    const toPattern = ({ interruptions }: ClusterConfig): string =>
      `^(${interruptions.lifecycleHooks.join('|').replace(/\*+/g, '.*')})$`;
    return [...groupBy(asking, toPattern)].map(([pattern, alike]) => ({
      condition: hcl`can(regex(${pattern}, ${name}))`,
      error_message: `The lifecycleHooks of ${alike.map(({ id }) => id).join(', ')} do not match "${name}", so that hook would hold instances with nobody to release them.`,
    }));
  });
}
