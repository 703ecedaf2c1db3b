import { readFileSync } from 'node:fs';
import type { NameOptions } from '../../../../infra/blueprint/names.ts';
import { parseConfig } from '../../../../lib/config/load.ts';
import { remember } from '../../../../lib/primitives/collections.ts';
import type { Answer } from '../../front.ts';
import type { AwsCall } from '../call.ts';
import { toErrorAnswer } from '../errors.ts';
import { KEYS } from '../moto.ts';
import { Principal } from './evaluate.ts';
import { listRequests } from './requests.ts';
import { OPERATOR_ROLE, planRoles, type Roles } from './roles.ts';
import type { TaggedResources } from './tagged.ts';

const DENIAL_CODES = {
  autoscaling: 'AccessDenied',
  iam: 'AccessDenied',
  sts: 'AccessDenied',
  sns: 'AuthorizationError',
  ec2: 'UnauthorizedOperation',
};

/** Checks calls against the policies of a deployment, as if that were deployed again whenever its file changes. */
export class Iam {
  /** The names that the deployment's queues were given. */
  names: NameOptions = {};
  /** The role that each temporary key is of. */
  readonly sessions = new Map<string, string>();
  /** Whoever a test adds to the deployment's roles, by key. */
  readonly users = new Map<string, Principal>();
  readonly #denials: string[] = [];
  readonly #planned = new Map<string, Roles>();

  constructor(
    private readonly configFile: string,
    private readonly tagged: TaggedResources,
  ) {}

  /** AWS's answer to a call that is not allowed. One that cannot be evaluated is not allowed either. */
  async refuse(call: AwsCall): Promise<Answer | undefined> {
    const denial = await this.#findDenial(call).catch((error) => `${call.action}: ${error}`);
    if (!denial) return undefined;
    this.#denials.push(denial);
    return toAccessDenied(call, denial);
  }

  /** What has been denied since this was last asked. A denial that no test has taken fails the cluster's stop. */
  takeDenials() {
    return [...new Set(this.#denials.splice(0))];
  }

  async #findDenial(call: AwsCall) {
    const roles = this.#planRoles();
    const principal = this.#identify(call, roles);
    for (const request of await listRequests(call, principal.arn.split(':')[4], this.tagged)) {
      if (!(await principal.may(request, roles.members.get(request.resource)?.trust)))
        return `User: ${principal.arn} is not authorized to perform: ${request.action} on resource: ${request.resource}`;
    }
    return undefined;
  }

  #identify({ accessKeyId }: AwsCall, roles: Roles): Principal {
    const assumed = this.sessions.get(accessKeyId);
    if (assumed === OPERATOR_ROLE) return roles.operator;
    if (assumed) return roles.members.get(assumed)?.principal ?? new Principal(assumed);
    const user = this.users.get(accessKeyId);
    if (user) return user;
    const name = Object.keys(KEYS).find((each) => KEYS[each].accessKeyId === accessKeyId);
    if (!name) throw new Error(`Nobody has the key "${accessKeyId}"`);
    return roles[name];
  }

  #planRoles() {
    const text = readFileSync(this.configFile, 'utf8');
    return remember(this.#planned, JSON.stringify(this.names) + text, () =>
      planRoles(parseConfig(text, this.configFile), this.names),
    );
  }
}

function toAccessDenied(call: AwsCall, message: string): Answer {
  const { service } = call;
  const code = DENIAL_CODES[service] ?? 'AccessDeniedException';
  const isForbidden = service in DENIAL_CODES || ['arc-zonal-shift', 'eks', 'sqs', 'cloudwatch'].includes(service);
  return toErrorAnswer(call, code, message, isForbidden ? 403 : 400);
}
