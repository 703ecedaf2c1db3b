import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { describe } from 'vitest';
import { allow } from '../../infra/blueprint/site.ts';
import { Principal } from '../sandbox/aws/iam/evaluate.ts';
import { OPERATOR_ROLE } from '../sandbox/aws/iam/roles.ts';
import { awsError } from '../sandbox/aws/lifecycle.ts';
import { ACCOUNT, DUMMY_KEYS, KEYS, REGION } from '../sandbox/aws/moto.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { makeCertificate, PROXIED_HOST } from '../sandbox/kube/certificate.ts';
import { LOOPBACK, listen } from '../sandbox/processes.ts';
import { HOST_NODE } from '../sandbox/programs.ts';
import { startProxy } from '../sandbox/proxy.ts';
import { credentialsFor, isAction, test } from './fixture.ts';

const NO_KEYS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
const SERIAL = `arn:aws:iam::${ACCOUNT}:mfa/me`;
const MEMBER_ROLE = `arn:aws:iam::${ACCOUNT}:role/member`;
const proxied = (url: string) => url.replace(LOOPBACK, PROXIED_HOST);

/** A profile's keys, of a new user who has this one right. */
function addUser({ aws }: Cluster, id: string, right = allow(['sts:AssumeRole'], [OPERATOR_ROLE])) {
  aws.iam.users.set(id, new Principal(`arn:aws:iam::${ACCOUNT}:user/${id}`, [right]));
  return { aws_access_key_id: id, aws_secret_access_key: DUMMY_KEYS.secretAccessKey };
}

/** A home folder whose AWS configuration has these sections. */
function homeWith({ sandbox }: Cluster, sections: Record<string, object>) {
  const HOME = mkdtempSync(join(sandbox.processes.folder, 'home-'));
  const lines = Object.entries(sections).flatMap(([name, settings]) => [
    `[${name}]`,
    ...Object.entries(settings).map((setting) => setting.join(' = ')),
  ]);
  writeFileSync(join(HOME, 'config'), lines.join('\n'));
  return { HOME, AWS_CONFIG_FILE: join(HOME, 'config') };
}

async function openProxy(onTestFinished) {
  const proxy = await startProxy();
  onTestFinished(proxy.stop);
  return proxy;
}

describe.concurrent("the CLI's", () => {
  test('profile, keys and region are chosen in the order of the AWS CLI', async ({ cluster, expect }) => {
    const listing = allow(['eks:ListClusters'], ['*']);
    const home = homeWith(cluster, {
      'profile first': { ...addUser(cluster, 'FIRST', listing), region: 'eu-west-1' },
      'profile second': { ...addUser(cluster, 'SECOND', listing), region: 'eu-west-2' },
    });
    cluster.aws.inject(isAction('ListClusters'), { status: 200, body: '{"clusters":[]}' });
    const choose = async (env) => {
      const { stderr } = await cluster.cli(['init', '--config', join(home.HOME, 'new.yaml')], {
        env: { ...home, AWS_REGION: undefined, AWS_DEFAULT_PROFILE: 'second', ...env },
      });
      return `${cluster.aws.calls.splice(0)[0]?.accessKeyId} ${/ in (\S+)\./.exec(stderr)?.[1] ?? stderr.trim()}`;
    };
    const first = { AWS_PROFILE: 'first', AWS_DEFAULT_REGION: 'eu-west-3' };

    expect(await choose(NO_KEYS)).toBe('SECOND eu-west-2');
    expect(await choose({ ...NO_KEYS, ...first })).toBe('FIRST eu-west-3');
    expect(await choose({ ...first, AWS_REGION: REGION })).toBe(`${KEYS.viewer.accessKeyId} ${REGION}`);
    expect(await choose({ AWS_PROFILE: 'typo' })).toBe('undefined Error: There is no AWS profile "typo".');
  });

  test('MFA code is asked for once, and only at a terminal', async ({ cluster, other, sandbox, expect }) => {
    const profile = { role_arn: OPERATOR_ROLE, source_profile: 'me', mfa_serial: SERIAL, duration_seconds: 900 };
    const home = homeWith(cluster, { default: profile, 'profile me': addUser(cluster, 'ME') });
    cluster.writeConfig({
      clusters: [{ name: cluster.name }, { name: other.name, roleArn: MEMBER_ROLE }],
      deployment: { operatorRoleArns: [OPERATOR_ROLE] },
    });
    const atTerminal = {
      terminal: { python: join(dirname(sandbox.programs.moto_server), 'python') },
      input: '123456\n',
    };
    const status = (options) => cluster.cli(['status'], { env: { ...home, ...NO_KEYS }, ...options });
    const codesSent = () => cluster.aws.calls.splice(0).flatMap(({ input }) => input.TokenCode ?? []);

    const without = await status({ terminal: false, input: '123456\n' });
    expect([without.code, cluster.aws.calls]).toEqual([1, []]);
    expect(without.stdout).toContain(`needs a code from ${SERIAL}, and there is no terminal`);

    const accepted = await status(atTerminal);
    expect([accepted.code, accepted.stdout.match(/MFA code for \S+/g)]).toEqual([0, [`MFA code for ${SERIAL}:`]]);
    expect(cluster.aws.callsTo('AssumeRole').map(({ input }) => input.RoleArn)).toEqual([OPERATOR_ROLE, MEMBER_ROLE]);
    expect(cluster.aws.calls.filter(({ accessKeyId }) => accessKeyId === 'ME')).toHaveLength(1);
    expect(codesSent()).toEqual(['123456']);

    cluster.aws.inject(isAction('AssumeRole'), awsError('AccessDenied', 'MultiFactorAuthentication failed', 403));
    const refused = await status(atTerminal);
    expect([refused.code, refused.stdout.match(/MFA code for/g).length, codesSent()]).toEqual([1, 1, ['123456']]);
    expect(refused.stdout).toContain('MultiFactorAuthentication');
  });

  test('proxy and CA bundle serve STS, the other services and the cluster', async ({
    cluster,
    sandbox,
    expect,
    onTestFinished,
  }) => {
    const proxy = await openProxy(onTestFinished);
    const { cert, key, certFile } = makeCertificate(sandbox.programs.openssl, sandbox.processes.folder);
    const secured = createTlsServer({ cert, key }, (client) => {
      const far = connect(Number(new URL(cluster.aws.url).port), LOOPBACK);
      for (const socket of [client, far]) socket.on('error', () => undefined);
      client.pipe(far).pipe(client);
    });
    const endpoint = `https://${PROXIED_HOST}:${await listen(secured)}`;
    onTestFinished(() => void secured.close());
    cluster.kube.url = proxied(cluster.kube.url);
    const status = (profile, env) => {
      const home = homeWith(cluster, {
        default: { role_arn: OPERATOR_ROLE, source_profile: 'me', ...profile },
        'profile me': addUser(cluster, 'ME'),
      });
      return cluster.cli(['status'], { endpoint, node: HOST_NODE, env: { ...home, ...NO_KEYS, ...env } });
    };

    const distrusted = await status({}, { HTTPS_PROXY: proxy.address });
    expect([distrusted.stdout, cluster.aws.calls]).toEqual([expect.stringMatching(/self.signed/), []]);

    expect(await status({ ca_bundle: certFile }, { https_proxy: `http://me:p%40ss@${proxy.address}` })).toMatchObject({
      code: 0,
    });
    expect(cluster.aws.callsTo('AssumeRole')).toHaveLength(1);
    const authorization = `Basic ${btoa('me:p@ss')}`;
    for (const url of [endpoint, cluster.kube.url])
      expect(proxy.seen).toContainEqual({ method: 'CONNECT', host: new URL(url).host, authorization });
    expect(cluster.kube.connections).toBeLessThan(cluster.kube.calls.length);

    cluster.kube.calls.length = 0;
    cluster.kube.present({ cert, key });
    const env = { HTTPS_PROXY: proxy.address, AWS_CA_BUNDLE: certFile, NODE_TLS_REJECT_UNAUTHORIZED: '0' };
    const impostor = await status({ ca_bundle: '/absent' }, env);
    expect([impostor.stdout, cluster.kube.calls]).toEqual([expect.stringMatching(/got no answer.*self.signed/), []]);
  });

  test('proxy serves SSO and a kubeconfig, but no host of NO_PROXY', async ({ cluster, expect, onTestFinished }) => {
    const proxy = await openProxy(onTestFinished);
    const portal = createServer(({ url }, response) => {
      const roleCredentials = { ...DUMMY_KEYS, sessionToken: 'session', expiration: Date.now() + 3_600_000 };
      response.end(
        JSON.stringify(url === '/token' ? { accessToken: 'renewed', expiresIn: 3600 } : { roleCredentials }),
      );
    });
    const sso = `http://${PROXIED_HOST}:${await listen(portal)}`;
    onTestFinished(() => void portal.close());
    const home = homeWith(cluster, {
      default: { sso_session: 'work', sso_account_id: ACCOUNT, sso_role_name: 'admin' },
      'sso-session work': { sso_region: REGION, sso_start_url: sso },
    });
    const cache = join(home.HOME, '.aws', 'sso', 'cache');
    const expired = {
      accessToken: 'old',
      expiresAt: new Date(0),
      clientId: 'id',
      clientSecret: 's',
      refreshToken: 'r',
    };
    mkdirSync(cache, { recursive: true });
    writeFileSync(join(cache, `${createHash('sha1').update('work').digest('hex')}.json`), JSON.stringify(expired));
    const token = (await credentialsFor(cluster).authorize(Date.now())).headers.Authorization.replace('Bearer ', '');
    cluster.kube.url = proxied(cluster.kube.url);
    const kubeconfig = {
      'current-context': 'it',
      clusters: [
        { name: 'it', cluster: { server: cluster.kube.url, 'certificate-authority-data': btoa(cluster.kube.ca) } },
      ],
      users: [{ name: 'it', user: { token } }],
      contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
    };
    writeFileSync(join(home.HOME, 'kubeconfig'), JSON.stringify(kubeconfig));
    const endpoints = { AWS_ENDPOINT_URL_SSO: sso, AWS_ENDPOINT_URL_SSO_OIDC: sso };
    const proxies = { http_proxy: proxy.address, HTTPS_PROXY: proxy.address, NO_PROXY: LOOPBACK };

    const result = await cluster.cli(['status', '--kubeconfig', join(home.HOME, 'kubeconfig')], {
      env: { ...home, ...NO_KEYS, ...endpoints, ...proxies },
    });

    expect(result).toMatchObject({ code: 0 });
    expect(new Set(proxy.seen.map(({ method, host }) => `${method} ${host}`))).toEqual(
      new Set([`POST ${new URL(sso).host}`, `GET ${new URL(sso).host}`, `CONNECT ${new URL(cluster.kube.url).host}`]),
    );
  });

  test.for([
    ['refuses', 'HTTP/1.1 407 Proxy Authentication Required\r\n\r\n', /the proxy \S+ answered 407/],
    ['never answers', '', /TimeoutError/],
  ] as const)(
    'command ends, with the cause, behind a proxy that %s',
    async ([, answer, cause], { cluster, expect, onTestFinished }) => {
      const proxy = createServer().on('connect', (_request, client) =>
        client.on('error', () => undefined).write(answer),
      );
      const env = { HTTPS_PROXY: `${LOOPBACK}:${await listen(proxy)}`, AWS_MAX_ATTEMPTS: '1' };
      onTestFinished(() => void proxy.close());

      const result = await cluster.cli(['status'], { endpoint: `https://${PROXIED_HOST}`, env });

      expect(result).toMatchObject({ code: 1, stdout: expect.stringMatching(cause) });
    },
  );
});
