import { writeFileSync } from 'node:fs';
import { createServer as createTcpServer, connect as dial } from 'node:net';
import { join } from 'node:path';
import { describe } from 'vitest';
import { stringify } from 'yaml';
import { spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { LOOPBACK, listen } from '../sandbox/processes.ts';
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
async function writeKubeconfig(cluster: Cluster, server: string) {
  const { headers } = await credentialsFor(cluster).authorize(Date.now());
  const status = { token: headers.Authorization.replace('Bearer ', ''), expirationTimestamp: '2999-01-01T00:00:00Z' };
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1beta1',
    command: 'echo',
    args: [JSON.stringify({ kind: 'ExecCredential', status })],
  };
  const file = join(cluster.sandbox.processes.folder, `${cluster.name}.kubeconfig`);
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

    const { code } = await cluster.cli(['replay', '-', '--apply', '--kubeconfig', file, '--context', 'tunnel'], {
      input: JSON.stringify(spotWarning(machine.id)),
    });

    expect(code).toBe(0);
    expect(marksOf(await cluster.node(machine))).toEqual(DRAIN_MARKS);
    expect(new Set(cluster.kube.calls.map((call) => call.token))).toEqual(new Set([token]));
    expect(tunnel.connections).toBe(cluster.kube.connections);
    expect(tunnel.connections).toBeLessThan(cluster.kube.calls.length / 2);
  });

  test("is kubectl's own when only a context is named", async ({ cluster, expect }) => {
    const { file, token } = await writeKubeconfig(cluster, cluster.kube.url);
    const env = { KUBECONFIG: file };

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

    expect([whileEmpty, withNodes]).toMatchObject([
      { code: 1, stderr: expect.stringContaining('no node that is tagged for that cluster') },
      { code: 1, stderr: expect.stringContaining(`its nodes are tagged for ${other.name}`) },
    ]);
    expect([...cluster.kube.writes(), ...other.kube.writes()]).toEqual([]);
  });

  test('needs one cluster to be chosen', async ({ cluster, other, expect }) => {
    cluster.configure({}, { name: other.name });

    expect((await cluster.cli(['plan', '--context', 'any'])).stderr).toContain('Choose it with --cluster');
  });
});
