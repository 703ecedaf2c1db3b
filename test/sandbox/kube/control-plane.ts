import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, LOOPBACK, listen, type Processes } from '../processes.ts';
import type { Programs } from '../programs.ts';
import { Admin } from './admin.ts';
import { makeCertificate } from './certificate.ts';
import { TokenWebhook } from './token-webhook.ts';

// Not the node lifecycle controller: without kubelets it would mark every node NotReady.
export const CONTROLLERS = 'deployment,replicaset,statefulset,daemonset,disruption';

export type ControlPlane = Awaited<ReturnType<typeof startControlPlane>>;

export async function startControlPlane(programs: Programs, processes: Processes, { controllers = CONTROLLERS } = {}) {
  const write = (name: string, content: string) => {
    writeFileSync(join(processes.folder, name), content);
    return join(processes.folder, name);
  };
  const certificate = makeCertificate(programs.openssl, processes.folder);
  const kubeconfigFor = (server: string, token: string) =>
    JSON.stringify({
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'sandbox', cluster: { server, 'certificate-authority': certificate.certFile } }],
      users: [{ name: 'sandbox', user: { token } }],
      contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'sandbox' } }],
      'current-context': 'sandbox',
    });

  const [etcd, peer] = [`http://${LOOPBACK}:${await freePort()}`, `http://${LOOPBACK}:${await freePort()}`];
  await processes.start(
    programs.etcd,
    flags({
      'data-dir': 'etcd',
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
      'unsafe-no-fsync': true,
    }),
    {
      env: process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {},
      isReady: async () => (await fetch(`${etcd}/health`)).ok,
    },
  );

  const webhook = new TokenWebhook(certificate);
  const webhookUrl = `https://${LOOPBACK}:${await listen(webhook.server)}`;
  const [port, token] = [await freePort(), randomUUID()];
  const admin = new Admin(`https://${LOOPBACK}:${port}`, certificate.cert, token);
  await processes.start(
    programs['kube-apiserver'],
    flags({
      'etcd-servers': etcd,
      'bind-address': LOOPBACK,
      'advertise-address': LOOPBACK,
      'secure-port': port,
      'tls-cert-file': certificate.certFile,
      'tls-private-key-file': certificate.keyFile,
      'endpoint-reconciler-type': 'none',
      'service-cluster-ip-range': '10.96.0.0/24',
      'service-account-issuer': 'https://sandbox.invalid',
      'service-account-key-file': certificate.certFile,
      'service-account-signing-key-file': certificate.keyFile,
      'disable-admission-plugins': 'ServiceAccount,TaintNodesByCondition',
      'authorization-mode': 'RBAC',
      'token-auth-file': write('tokens.csv', `${token},admin,admin,system:masters\n`),
      'authentication-token-webhook-config-file': write('webhook.json', kubeconfigFor(webhookUrl, 'unused')),
      'authentication-token-webhook-version': 'v1',
    }),
    {
      // The namespace and the built-in roles and priorities are made a moment after the server starts to answer.
      isReady: async () =>
        (await admin.get('/api/v1/namespaces/default')) &&
        (await admin.get('/apis/scheduling.k8s.io/v1/priorityclasses/system-cluster-critical')) &&
        admin.get('/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:discovery'),
    },
  );

  const kubeconfig = write('kubeconfig.json', kubeconfigFor(admin.url, token));
  const client = { kubeconfig, 'leader-elect': false, 'secure-port': 0, 'kube-api-qps': 200, 'kube-api-burst': 400 };
  if (controllers) {
    await processes.start(programs['kube-controller-manager'], flags({ ...client, controllers }));
    await processes.start(programs['kube-scheduler'], flags(client));
  }
  return { admin, webhook, kubeconfig, certificate, etcd };
}

function flags(values: Record<string, string | number | boolean>) {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}
