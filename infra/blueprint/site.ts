/**
 * Where a stack is deployed. Its values may be placeholders that are filled in at deployment: tokens for CDK,
 * `Fn::Sub` references for serverless.yml, and expressions for Terraform.
 */
export interface Site {
  partition: string;
  account: string;
  region: string;
  isDeferred(text: string): boolean;
  parseAccount(arn: string): string;
}

export function buildArn(
  { partition, region, account }: Omit<Site, 'isDeferred' | 'parseAccount'>,
  service: string,
  resource: string,
): string {
  return `arn:${partition}:${service}:${service === 'iam' ? '' : region}:${account}:${resource}`;
}

/** An IAM statement, as it is written in a policy. */
export interface Statement {
  Effect: 'Allow' | 'Deny';
  Action: string[];
  Resource?: string[];
  Principal?: Record<string, string | string[]>;
  Condition?: Record<string, Record<string, string | string[]>>;
}

export function allow(Action: string[], Resource: string[], Condition?: Statement['Condition']): Statement {
  return { Effect: 'Allow', Action, Resource, ...(Condition && { Condition }) };
}

export function deny(Action: string[], Resource: string[], Condition?: Statement['Condition']): Statement {
  return { ...allow(Action, Resource, Condition), Effect: 'Deny' };
}

export function toGroupArn(site: Site, name: string): string {
  return buildArn(site, 'autoscaling', `autoScalingGroup:*:autoScalingGroupName/${name}`);
}
