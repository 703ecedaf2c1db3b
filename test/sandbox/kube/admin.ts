import { Agent } from 'node:https';
import { request } from '../http.ts';

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string };
}

/** The administrator's way into the API server. It shares no code with the product, whose work it checks. */
export class Admin {
  readonly agent: Agent;

  constructor(
    readonly url: string,
    ca: string,
    private readonly token: string,
  ) {
    this.agent = new Agent({ ca, keepAlive: true });
  }

  /** Gives undefined for an object that does not exist. */
  async send(method: string, path: string, body?: unknown, type = 'application/json') {
    const { status, value } = await this.exchange(method, path, body, type);
    if (status === 404 && method !== 'POST') return undefined;
    if (status >= 300) throw Object.assign(new Error(`${method} ${path}: ${JSON.stringify(value)}`), { status });
    return value;
  }

  protected async exchange(method: string, path: string, body: unknown, type: string) {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': type };
    const answer = await request(
      this.url + path,
      { method, headers, agent: this.agent },
      body ? JSON.stringify(body) : undefined,
    );
    const text = answer.body.toString();
    return { status: answer.status, value: text.startsWith('{') ? JSON.parse(text) : text };
  }

  get = (path: string) => this.send('GET', path);
  list = async (path: string) => (await this.get(path)).items;
  create = (path: string, object: unknown) => this.send('POST', path, object);
  patch = (path: string, patch: unknown) => this.send('PATCH', path, patch, 'application/merge-patch+json');
  delete = (path: string, options?: unknown) => this.send('DELETE', path, options);

  /** Every change to a listing's objects since a version, in order. */
  async changes(listing: string, since: string) {
    const url = `${this.url}${listing}&watch=true&timeoutSeconds=1&resourceVersion=${since}`;
    const { body } = await request(url, { headers: { authorization: `Bearer ${this.token}` }, agent: this.agent });
    return body
      .toString()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  }

  /** Does for RBAC manifests what `kubectl apply` does. */
  async applyRbac(manifests: Manifest[]) {
    for (const manifest of manifests) {
      const { name, namespace } = manifest.metadata;
      if (manifest.kind === 'Namespace') {
        if (!(await this.get(`/api/v1/namespaces/${name}`))) await this.create('/api/v1/namespaces', manifest);
        continue;
      }
      const scope = namespace ? `/namespaces/${namespace}` : '';
      await this.send('PUT', `/apis/${manifest.apiVersion}${scope}/${manifest.kind.toLowerCase()}s/${name}`, manifest);
    }
  }
}
