import { runSimulation } from '@cloud-copilot/iam-simulate';
import type { Statement } from '../../../../infra/blueprint/site.ts';
import { remember } from '../../../../lib/primitives/collections.ts';

/** One question to IAM. A call that names several resources asks several. */
export interface Request {
  action: string;
  resource: string;
  context?: Record<string, string | string[]>;
}

/** A role or a service, and the statements of its identity policies. */
export class Principal {
  readonly #verdicts = new Map<string, Promise<boolean>>();

  constructor(
    readonly arn: string,
    readonly statements: Statement[] = [],
  ) {}

  /** Whether IAM allows the request, given the policy that is on the resource itself. */
  may(request: Request, resourcePolicy: Statement[] = []) {
    return remember(this.#verdicts, JSON.stringify([request, resourcePolicy]), () =>
      this.#simulate(request, resourcePolicy),
    );
  }

  async #simulate({ action, resource, context }: Request, resourcePolicy: Statement[]) {
    const simulation = {
      request: {
        principal: this.arn,
        action,
        resource: { resource, accountId: resource.split(':')[4] || this.arn.split(':')[4] },
        contextVariables: {
          'aws:PrincipalArn': this.arn,
          'aws:SecureTransport': 'true',
          'aws:ViaAWSService': 'false',
          ...context,
        },
      },
      identityPolicies: this.statements.length > 0 ? [{ name: 'identity', policy: toPolicy(this.statements) }] : [],
      resourcePolicy: resourcePolicy.length > 0 ? toPolicy(resourcePolicy) : undefined,
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    };
    const outcome = await runSimulation(simulation, {});
    if (outcome.resultType === 'error')
      throw new Error(`${action} on ${resource} cannot be evaluated: ${JSON.stringify(outcome.errors)}`);
    return outcome.overallResult === 'Allowed';
  }
}

function toPolicy(Statement: Statement[]) {
  return { Version: '2012-10-17', Statement };
}

/** The condition keys that a resource's tags give a request. */
export function toResourceTagKeys(tags: Record<string, string>) {
  return Object.fromEntries(Object.entries(tags).map(([key, value]) => [`aws:ResourceTag/${key}`, value]));
}

/** Those of the tags that it gives. */
export function toRequestTagKeys(tags: Record<string, string>) {
  const keys = Object.keys(tags);
  return {
    ...Object.fromEntries(keys.map((key) => [`aws:RequestTag/${key}`, tags[key]])),
    ...(keys.length > 0 && { 'aws:TagKeys': keys }),
  };
}
