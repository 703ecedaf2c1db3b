import pMap from 'p-map';
import { KUBERNETES_GROUP, listRights } from '../../../infra/rbac.ts';
import type { Cluster } from '../../controllers/client-cache.ts';
import { type Access, isCallerAllowed, isGroupAllowed } from '../../kube/inspect.ts';
import { type Deployment, type Finding, fail, pass, warn } from './check.ts';

/** Asks the API server about each right that the cluster's settings need. */
export async function judgeRights({ stage }: Deployment, { config, kube }: Cluster): Promise<Finding> {
  const needed = listRights([config]).flatMap(
    ({ rule: { apiGroups: [group = ''] = [], resources = [], resourceNames: [name] = [], verbs }, namespace }) =>
      resources.flatMap((path) => {
        const [resource = '', subresource] = path.split('/');
        return verbs.map(
          (verb): Access => ({
            group,
            resource,
            subresource,
            verb,
            namespace,
            name,
          }),
        );
      }),
  );
  const answers = await pMap(
    needed,
    async (access) => {
      const asGroup = await isGroupAllowed(kube, KUBERNETES_GROUP, access);
      return { access, allowed: asGroup ?? (await isCallerAllowed(kube, access)), asCaller: asGroup === undefined };
    },
    { concurrency: 5 },
  );
  const asCaller = answers.some((answer) => answer.asCaller);
  const who = asCaller ? 'your own identity' : `the group ${KUBERNETES_GROUP}`;
  const missing = answers
    .filter(({ allowed }) => !allowed)
    .map(({ access: { verb, resource, subresource } }) => `${verb} ${resource}${subresource ? `/${subresource}` : ''}`);
  if (missing.length > 0) {
    return fail(
      `${who} may not ${missing.join(', ')}`,
      `poolkeeper rbac --stage ${stage} --cluster ${config.id} | kubectl apply -f -`,
    );
  }
  // Through a role, we are the very identity that the functions are.
  if (asCaller && !config.roleArn) {
    return warn(
      `${who} has all ${needed.length}, and may not ask about the group`,
      "Run this as an administrator of the cluster to check the functions' rights.",
    );
  }
  return pass(`${who} has all ${needed.length}`);
}
