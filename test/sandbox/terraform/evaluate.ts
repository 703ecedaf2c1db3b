import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ACCOUNT, REGION } from '../aws/moto.ts';
import { type Body, parseHcl } from './hcl.ts';

export function readModule(folder: string) {
  return Object.fromEntries(
    readdirSync(folder)
      .filter((name) => /\.(tf|zip)$/.test(name))
      .map((name) => [name, readFileSync(join(folder, name))]),
  );
}

/** The attributes that AWS fills in. */
function computeAttributes(type: string, values, { account, region }) {
  const name = values.name ?? values.function_name ?? `${values.name_prefix}0`;
  const arn = {
    aws_sqs_queue: `sqs:${region}:${account}:${name}`,
    aws_iam_role: `iam::${account}:role${values.path ?? '/'}${name}`,
    aws_iam_policy: `iam::${account}:policy/${name}`,
    aws_lambda_function: `lambda:${region}:${account}:function:${name}`,
    aws_cloudwatch_log_group: `logs:${region}:${account}:log-group:${name}`,
    aws_cloudwatch_event_bus: `events:${region}:${account}:event-bus/${name}`,
    aws_cloudwatch_event_rule: `events:${region}:${account}:rule/${values.event_bus_name?.concat('/') ?? ''}${name}`,
  }[type];
  return { name, arn: arn && `arn:aws:${arn}`, url: `https://sqs.${region}.amazonaws.com/${account}/${name}` };
}

/** What applying a module with these inputs would make. It throws what Terraform would refuse, and a cycle overflows the stack. */
export function evaluateModule(
  files: Record<string, Uint8Array>,
  inputs = {},
  { account = ACCOUNT, region = REGION } = {},
) {
  const all = Object.entries(files).flatMap(([name, bytes]) =>
    name.endsWith('.tf') ? parseHcl(Buffer.from(bytes).toString()).blocks : [],
  );
  const find = (type: string, among = all) => among.filter((block) => block.type === type);
  const current = { partition: 'aws', account_id: account, region };
  const data = { aws_partition: { current }, aws_caller_identity: { current }, aws_region: { current } };
  const scope = { var: {}, local: {}, data, path: { module: '.' } };
  const define = (parent: object, name: string, make: () => unknown) => {
    let made: unknown;
    Object.defineProperty(parent, name, { get: () => (made ??= make()) });
  };
  const listBroken = (rules: Body[]) =>
    rules
      .filter(({ attributes }) => !attributes.condition(scope))
      .map(({ attributes }) => attributes.error_message(scope));
  const refuse = (rules: Body[]) => {
    if (listBroken(rules).length > 0) throw new Error(listBroken(rules).join('\n'));
  };

  function evaluateBody({ attributes, blocks }: Body, own: object) {
    const { count: _, for_each: __, depends_on: ___, ...rest } = attributes;
    const values = Object.fromEntries(Object.entries(rest).map(([key, evaluate]) => [key, evaluate(own)]));
    for (const block of blocks.filter(({ type }) => type !== 'lifecycle')) {
      const [name = block.type] = block.labels;
      const nested =
        block.type === 'dynamic'
          ? block.attributes.for_each(own).map((value) => evaluateBody(block.blocks[0], { ...own, [name]: { value } }))
          : [evaluateBody(block, own)];
      if (nested.length > 0) values[name] = [...(values[name] ?? []), ...nested];
    }
    return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null));
  }

  const resources = [];
  function expand(block: (typeof all)[number]) {
    const { count, for_each, depends_on } = block.attributes;
    const [type, label] = block.labels;
    // What a resource waits for is listed before it.
    const after = [depends_on?.(scope) ?? []]
      .flat(2)
      .flatMap((each) => each.address ?? Object.values(each).map(({ address }) => address));
    const make = (index: string, each?: object) => {
      refuse(find('lifecycle', block.blocks).flatMap(({ blocks }) => blocks));
      const [address, values] = [`${type}.${label}${index}`, evaluateBody(block, { ...scope, each })];
      resources.push({ address, type, values, after });
      return { ...values, ...computeAttributes(type, values, { account, region }), address };
    };
    if (count) return count(scope) ? [make('[0]')] : [];
    if (!for_each) return make('');
    const pairs = Object.entries(for_each(scope));
    return Object.fromEntries(pairs.map(([key, value]) => [key, make(`[${JSON.stringify(key)}]`, { key, value })]));
  }

  for (const { labels, attributes } of find('variable')) scope.var[labels[0]] = attributes.default({});
  const unknown = Object.keys(inputs).find((name) => !(name in scope.var));
  if (unknown) throw new Error(`The module has no variable ${unknown}`);
  Object.assign(scope.var, inputs);
  for (const [name, evaluate] of find('locals').flatMap(({ attributes }) => Object.entries(attributes)))
    define(scope.local, name, () => evaluate(scope));
  for (const block of find('resource')) {
    const [type, label] = block.labels;
    scope[type] ??= {};
    define(scope[type], label, () => expand(block));
  }

  refuse(find('variable').flatMap(({ blocks }) => blocks));
  for (const { labels } of find('resource')) void scope[labels[0]][labels[1]];
  return {
    resources: resources.filter(({ type }) => type !== 'terraform_data'),
    outputs: Object.fromEntries(find('output').map(({ labels, attributes }) => [labels[0], attributes.value(scope)])),
    warnings: listBroken(find('check').flatMap(({ blocks }) => blocks)),
  };
}
