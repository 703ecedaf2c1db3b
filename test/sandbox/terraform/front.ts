import { createServer, type IncomingMessage } from 'node:http';
import { cbor } from '@smithy/core/cbor';
import type { Moto } from '../aws/moto.ts';
import { type Answer, bodyOf } from '../front.ts';
import { request } from '../http.ts';
import { LOOPBACK, listen } from '../processes.ts';

const toJson = (value: object): Answer => ({ status: 200, body: JSON.stringify(value) });
const NOT_FOUND = { status: 404, body: '{}', headers: { 'x-amzn-errortype': 'ResourceNotFoundException' } };

/** What the provider points at: moto, with what it lacks for the module added. It checks no rights. */
export class ProviderFront {
  url = '';
  /** What moto has no place for, by its path. */
  readonly stored = new Map<string, object>();
  readonly #server = createServer(async (incoming, response) => {
    const answer = await this.#answer(incoming, await bodyOf(incoming)).catch((error) => ({
      status: 400,
      body: String(error),
    }));
    const { 'content-length': _, 'transfer-encoding': __, ...headers } = answer.headers ?? {};
    response.writeHead(answer.status, headers).end(answer.body);
  });

  constructor(
    private readonly moto: Moto,
    /** The Kubernetes groups of each principal, where the CLI's front reads them. */
    private readonly accessEntries: Map<string, string[]>,
  ) {}

  async start() {
    this.url = `http://${LOOPBACK}:${await listen(this.#server)}`;
    return this;
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  async #answer(incoming: IncomingMessage, body: Buffer): Promise<Answer> {
    const { method, url, headers } = incoming;
    const path = decodeURIComponent(url.split('?')[0]);
    const forward = (more = {}, sent: Buffer | string = body, to = url) =>
      this.moto.inTurn(() =>
        request(this.moto.url + to, { method, headers: { ...headers, ...more }, agent: false }, sent),
      );

    if (path.endsWith('/recursion-config')) {
      if (method === 'PUT') this.stored.set(path, JSON.parse(body.toString()));
      return toJson(this.stored.get(path) ?? { RecursiveLoop: 'Terminate' });
    }
    if (path.includes('/access-entries')) return this.#answerAccessEntry(method, path, body);
    if (body.includes('Action=DescribeLifecycleHooks')) {
      // moto makes up a target and a role for every hook.
      const answer = await forward();
      return { ...answer, body: answer.body.toString().replace(/<(RoleARN|NotificationTargetARN)>.*?<\/\1>/g, '') };
    }
    if (headers['smithy-protocol'] !== 'rpc-v2-cbor') return forward();

    // The provider speaks CBOR to CloudWatch, and moto only JSON.
    const [, , service, , operation] = path.split('/');
    const asJson = { 'content-type': 'application/x-amz-json-1.0', 'x-amz-target': `${service}.${operation}` };
    const answer = await forward(asJson, JSON.stringify(cbor.deserialize(body)), '/');
    // The provider reads no time, and would want one as a tagged value.
    const output = JSON.parse(answer.body.toString() || '{}', (key, value) =>
      key.endsWith('Timestamp') ? undefined : value,
    );
    return {
      status: answer.status,
      headers: { 'smithy-protocol': 'rpc-v2-cbor', 'content-type': 'application/cbor' },
      body: Buffer.from(cbor.serialize(output)),
    };
  }

  #answerAccessEntry(method: string, path: string, body: Buffer): Answer {
    if (method === 'POST') {
      const accessEntry = { clusterName: path.split('/')[2], type: 'STANDARD', ...JSON.parse(body.toString()) };
      this.stored.set(`${path}/${accessEntry.principalArn}`, {
        accessEntry: { ...accessEntry, createdAt: 0, modifiedAt: 0 },
      });
      this.accessEntries.set(accessEntry.principalArn, accessEntry.kubernetesGroups);
      return toJson({ accessEntry });
    }
    const found = this.stored.get(path);
    if (method === 'DELETE') this.stored.delete(path);
    return found ? toJson(found) : NOT_FOUND;
  }
}
