import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import type { Cluster } from './cluster.ts';
import type { Admin } from './kube/admin.ts';
import { CLUSTER_LABEL } from './kube/workloads.ts';
import { until } from './until.ts';

export const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

/** Each API's pool, claim and class, as `kind group/version`. */
const KINDS = {
  v1alpha5: [
    'Provisioner karpenter.sh/v1alpha5',
    'Machine karpenter.sh/v1alpha5',
    'AWSNodeTemplate karpenter.k8s.aws/v1alpha1',
  ],
  v1beta1: [
    'NodePool karpenter.sh/v1beta1',
    'NodeClaim karpenter.sh/v1beta1',
    'EC2NodeClass karpenter.k8s.aws/v1beta1',
  ],
  v1: ['NodePool karpenter.sh/v1', 'NodeClaim karpenter.sh/v1', 'EC2NodeClass karpenter.k8s.aws/v1'],
};
export type Api = keyof typeof KINDS;

function kindsOf(api: Api) {
  return KINDS[api].map((each) => {
    const [kind, apiVersion] = each.split(' ');
    const plural = `${kind.toLowerCase()}${kind.endsWith('s') ? 'es' : 's'}`;
    return { kind, apiVersion, plural, path: `/apis/${apiVersion}/${plural}` };
  });
}

/** Karpenter's own, from KARPENTER_CRDS/API, or else ones that take any content. */
function definitionsOf(api: Api) {
  const folder = process.env.KARPENTER_CRDS && join(process.env.KARPENTER_CRDS, api);
  if (folder) return readdirSync(folder).map((file) => parse(readFileSync(join(folder, file), 'utf8')));
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return kindsOf(api).map(({ kind, apiVersion, plural }) => {
    const [group, name] = apiVersion.split('/');
    const versions = [{ name, served: true, storage: true, schema, subresources: { status: {} } }];
    return {
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: 'Cluster', names: { kind, plural }, versions },
    };
  });
}

/** Installs CRDs on the API server, for all of its clusters. Returns the function that takes them away. */
export async function installKarpenter(admin: Admin, ...apis: Api[]) {
  const definitions = apis.flatMap(definitionsOf);
  const served = async () => {
    const lists = apis
      .flatMap(kindsOf)
      .map(async ({ apiVersion, plural }) =>
        (await admin.get(`/apis/${apiVersion}`))?.resources.some(({ name }) => name === plural),
      );
    return Promise.all(lists);
  };
  for (const definition of definitions) await admin.create(CRDS, definition);
  await until('the CRDs are served', async () => (await served()).every(Boolean));
  return async () => {
    for (const { metadata } of definitions) await admin.delete(`${CRDS}/${metadata.name}`);
    await until('the CRDs are gone', async () => !(await served()).some(Boolean));
  };
}

/** A pool with its class and machines, as Karpenter would have left them. No controller runs. */
export async function karpenterPool(cluster: Cluster, api: Api, short: string, size: number, options = {}) {
  const { labels = {}, spec = {}, className = `${cluster.name}-${short}`, classLabels = labels } = options;
  const { admin, machines } = cluster;
  const [pools, claims, classes] = kindsOf(api);
  const name = `${cluster.name}-${short}`;
  const label = api === 'v1alpha5' ? 'karpenter.sh/provisioner-name' : 'karpenter.sh/nodepool';
  const create = ({ kind, apiVersion, path }, own: string, more: object, content: object) =>
    admin.create(path, {
      apiVersion,
      kind,
      metadata: { name: own, labels: { [CLUSTER_LABEL]: cluster.name, ...more } },
      spec: content,
    });

  const terms = [{ tags: { team: 'sandbox' } }];
  const selectors = { role: 'node', amiFamily: 'AL2', subnetSelectorTerms: terms, securityGroupSelectorTerms: terms };
  const classSpec = { v1alpha5: {}, v1beta1: selectors, v1: { ...selectors, amiSelectorTerms: terms } }[api];
  if (!(await admin.get(`${classes.path}/${className}`))) await create(classes, className, classLabels, classSpec);
  const reference = { name: className, ...(api === 'v1' && { group: 'karpenter.k8s.aws', kind: classes.kind }) };
  const claimSpec =
    api === 'v1alpha5' ? { machineTemplateRef: reference } : { nodeClassRef: reference, requirements: [] };
  const poolSpec = api === 'v1alpha5' ? { providerRef: reference } : { template: { spec: claimSpec } };
  const makePool = () => create(pools, name, labels, { ...poolSpec, ...spec });
  await makePool();

  const launch = async ({ joins = true, hasClaim = true } = {}) => {
    const tags = { [`kubernetes.io/cluster/${cluster.name}`]: 'owned', [label]: name };
    const machine = await machines.standalone(tags, { joins: false });
    const claim = hasClaim && (await create(claims, `${name}-${machine.id}`, { [label]: name }, claimSpec));
    const status = { providerID: `aws:///us-east-1a/${machine.id}` };
    if (claim) await admin.patch(`${claims.path}/${claim.metadata.name}/status`, { status });
    const ownerReferences = claim
      ? [{ apiVersion: claim.apiVersion, kind: claim.kind, name: claim.metadata.name, uid: claim.metadata.uid }]
      : [];
    if (joins) await machines.join(machine, { labels: { [label]: name }, ownerReferences });
    return machine;
  };
  const launched = [];
  while (launched.length < size) launched.push(await launch());
  return {
    name,
    path: `${pools.path}/${name}`,
    classPath: `${classes.path}/${className}`,
    machines: launched,
    config: { name: short, karpenter: name },
    launch,
    makePool,
    claims: () => admin.list(`${claims.path}?labelSelector=${label}=${name}`),
  };
}
