import { describe, onTestFinished } from 'vitest';
import { spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { CRDS } from '../sandbox/karpenter.ts';
import { CLUSTER_LABEL } from '../sandbox/kube/workloads.ts';
import { until } from '../sandbox/until.ts';
import { test } from './fixture.ts';

/** Installs a kind of claim, and returns the path of its collection. */
async function install({ admin }: Cluster, kind: string, version: string) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await admin.create(CRDS, {
    metadata: { name: `${plural}.karpenter.sh` },
    spec: {
      group: 'karpenter.sh',
      scope: 'Cluster',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  });
  onTestFinished(async () => {
    await admin.delete(`${CRDS}/${plural}.karpenter.sh`);
    await until(`${plural} are gone`, async () => !(await isServed()));
  });
  const isServed = async () =>
    (await admin.get(`/apis/karpenter.sh/${version}`))?.resources.some(({ name }) => name === plural);
  await until(`${plural} are served`, isServed);
  return `/apis/karpenter.sh/${version}/${plural}`;
}

describe('a spot warning for a Karpenter node', () => {
  test('deletes its claim and no other, of whichever kinds are installed by then', async ({ cluster, expect }) => {
    cluster.machines.joining = false;
    const { machines, admin } = cluster;
    const [orphan, owned, legacy] = [
      await machines.standalone(),
      await machines.standalone(),
      await machines.standalone(),
    ];
    const deployment = await cluster.deploy();

    await machines.join(orphan, { labels: { 'karpenter.sh/nodepool': 'spot' } });
    await deployment.publish(spotWarning(orphan.id));
    await deployment.logged({ node: orphan.node, reason: 'cannot-replace' });

    const [nodeClaims, oldClaims] = [
      await install(cluster, 'NodeClaim', 'v1'),
      await install(cluster, 'Machine', 'v1alpha5'),
    ];
    const claim = (path: string, kind: string, name: string, id: string) =>
      admin.create(path, {
        apiVersion: path.split('/').slice(2, 4).join('/'),
        kind,
        metadata: { name, labels: { [CLUSTER_LABEL]: cluster.name } },
        status: { providerID: `aws:///us-east-1a/${id}` },
      });
    const { apiVersion, kind, metadata } = await claim(nodeClaims, 'NodeClaim', 'owned', owned.id);
    await claim(nodeClaims, 'NodeClaim', 'bystander', 'i-0123456789abcdef0');
    await claim(oldClaims, 'Machine', 'legacy', legacy.id);
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }];
    await machines.join(owned, { labels: { 'karpenter.sh/nodepool': 'spot' }, ownerReferences });
    await machines.join(legacy, { labels: { 'karpenter.sh/provisioner-name': 'old' } });
    await cluster.workloads.pod('web', owned.node);

    await deployment.publish(spotWarning(owned.id), spotWarning(legacy.id));
    await Promise.all([owned, legacy].map(({ node }) => deployment.logged({ node, action: 'delete-claim' })));
    await cluster.reaches(owned, 'drained');

    expect((await admin.list(nodeClaims)).map((each) => each.metadata.name)).toEqual(['bystander']);
    expect(await admin.list(oldClaims)).toEqual([]);
    expect(
      deployment
        .logs({ action: 'delete-claim' })
        .map(({ pool }) => pool)
        .sort(),
    ).toEqual(['old', 'spot']);
    expect(cluster.aws.callsTo('TerminateInstances')).toEqual([]);
  });
});
