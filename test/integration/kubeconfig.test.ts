import { mkdtempSync, writeFileSync } from 'node:fs';
import { createServer as createTcpServer, connect as dial } from 'node:net';
import { delimiter, dirname, join } from 'node:path';
import { describe } from 'vitest';
import { stringify } from 'yaml';
import { spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { makeCertificate } from '../sandbox/kube/certificate.ts';
import { LOOPBACK, listen } from '../sandbox/processes.ts';
import { HOST_NODE } from '../sandbox/programs.ts';
import { credentialsFor, DRAIN_MARKS, marksOf, test } from './fixture.ts';

/** Another address for the cluster's endpoint, as `ssh -L` gives. */
async function openTunnel({ kube }: Cluster, onTestFinished) {
  const tunnel = { url: '', connections: 0 };
  const server = createTcpServer((client) => {
    tunnel.connections += 1;
    const far = dial(Number(new URL(kube.url).port), LOOPBACK);
    for (const socket of [client, far]) socket.on('error', () => undefined);
    client.pipe(far).pipe(client);
  });
  tunnel.url = `https://${LOOPBACK}:${await listen(server)}`;
  onTestFinished(() => void server.close());
  return tunnel;
}

/** A kubeconfig whose context "tunnel" gets the cluster's token from an exec plugin. */
async function writeKubeconfig(cluster: Cluster, server: string, plugin = {}) {
  const { headers } = await credentialsFor(cluster).authorize(Date.now());
  const status = { token: headers.Authorization.replace('Bearer ', ''), expirationTimestamp: '2999-01-01T00:00:00Z' };
  const file = join(mkdtempSync(join(cluster.sandbox.processes.folder, 'kube-')), 'config');
  const script = `#!/bin/sh\necho 'Logging in' >&2\necho '${JSON.stringify({ kind: 'ExecCredential', status })}'`;
  writeFileSync(join(dirname(file), 'login'), script, { mode: 0o755 });
  const exec = { apiVersion: 'client.authentication.k8s.io/v1beta1', command: './login', ...plugin };
  const ca = Buffer.from(cluster.kube.ca).toString('base64');
  writeFileSync(
    file,
    stringify({
      clusters: [{ name: 'far', cluster: { server, 'certificate-authority-data': ca } }],
      users: [{ name: 'plugin', user: { exec } }],
      contexts: [{ name: 'tunnel', context: { cluster: 'far', user: 'plugin' } }],
    }),
  );
  return { file, token: status.token };
}

describe.concurrent('a kubeconfig', () => {
  test('has a node drained through a tunnel and an exec plugin', async ({ cluster, expect, onTestFinished }) => {
    const [machine] = await cluster.machines.group(1, { capacityRebalance: true });
    const tunnel = await openTunnel(cluster, onTestFinished);
    const { file, token } = await writeKubeconfig(cluster, tunnel.url);

    const { code, stderr } = await cluster.cli(
      ['replay', '-', '--apply', '--kubeconfig', file, '--context', 'tunnel'],
      {
        input: JSON.stringify(spotWarning(machine.id)),
        node: HOST_NODE,
      },
    );

    expect([code, stderr.match(/Logging in/g)]).toEqual([0, ['Logging in']]);
    expect(marksOf(await cluster.node(machine))).toEqual(DRAIN_MARKS);
    expect(new Set(cluster.kube.calls.map((call) => call.token))).toEqual(new Set([token]));
    expect(tunnel.connections).toBe(cluster.kube.connections);
    expect(tunnel.connections).toBeLessThan(cluster.kube.calls.length / 2);
  });

  test("is kubectl's own when only a context is named", async ({ cluster, expect }) => {
    const { file, token } = await writeKubeconfig(cluster, cluster.kube.url);
    const { file: overruled } = await writeKubeconfig(cluster, `https://${LOOPBACK}:1`, { command: 'false' });
    const env = { KUBECONFIG: [`${file}.missing`, file, overruled].join(delimiter) };

    expect((await cluster.cli(['status', '--context', 'tunnel'], { env })).code).toBe(0);
    expect(new Set(cluster.kube.calls.map((call) => call.token))).toEqual(new Set([token]));
    expect(await cluster.cli(['status', '--context', 'typo'], { env })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no context "typo" with a cluster. Choose with --context: tunnel.'),
    });
  });

  test('that leads to another cluster is refused before anything is written', async ({ cluster, other, expect }) => {
    await cluster.machines.group(1);
    const { file } = await writeKubeconfig(other, other.kube.url);
    const pause = () => cluster.cli(['pause', '--all', '--kubeconfig', file, '--context', 'tunnel']);

    const whileEmpty = await pause();
    await other.machines.group(1);
    const withNodes = await pause();
    await other.machines.standalone(
      Object.fromEntries([cluster, other].map(({ name }) => [`kubernetes.io/cluster/${name}`, 'shared'])),
    );
    const withSharedNode = await pause();

    expect([whileEmpty, withNodes, withSharedNode]).toMatchObject([
      { code: 1, stderr: expect.stringContaining('no node that is tagged for that cluster alone') },
      { code: 1, stderr: expect.stringContaining(`its nodes are tagged for ${other.name}`) },
      { code: 1, stderr: expect.stringContaining(`its nodes are tagged for ${other.name}`) },
    ]);
    expect([...cluster.kube.writes(), ...other.kube.writes()]).toEqual([]);
  });

  test.for([
    [{ command: 'false' }, 'its plugin false ended with 1'],
    [{ command: './absent' }, 'ENOENT'],
    [{ command: 'echo', args: ['{}'] }, 'printed no ExecCredential'],
    [{ command: 'echo', args: ['secret'] }, 'its plugin echo printed no ExecCredential'],
  ])('whose plugin is %j is refused with the cause', async ([plugin, cause], { cluster, expect }) => {
    const { file } = await writeKubeconfig(cluster, cluster.kube.url, plugin);

    const { code, stdout, stderr } = await cluster.cli(['status', '--kubeconfig', file, '--context', 'tunnel']);

    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining(cause)]);
    expect(stdout + stderr).not.toContain('secret');
  });

  test('has its CA checked whatever the environment says', async ({ cluster, expect }) => {
    const { file } = await writeKubeconfig(cluster, cluster.kube.url);
    cluster.kube.present(makeCertificate(cluster.sandbox.programs.openssl, dirname(file)));
    const env = { NODE_TLS_REJECT_UNAUTHORIZED: '0' };

    const { code } = await cluster.cli(['status', '--kubeconfig', file, '--context', 'tunnel'], { env });

    expect([code, cluster.kube.calls]).toEqual([1, []]);
  });

  test('needs one cluster to be chosen', async ({ cluster, other, expect }) => {
    cluster.configure({}, { name: other.name });

    expect((await cluster.cli(['plan', '--context', 'any'])).stderr).toContain('Choose it with --cluster');
  });
});
