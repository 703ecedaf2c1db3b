import { createPod, deletePod, evictPod } from './pods.ts';
import { toFilter } from './selectors.ts';
import { Refusal, Store, toTimestamp } from './store.ts';

const SERVED = {
  v1: [
    'configmaps',
    'events',
    'namespaces',
    'nodes',
    'persistentvolumeclaims',
    'persistentvolumes',
    'pods',
    'services',
  ],
  'apps/v1': ['daemonsets', 'deployments', 'replicasets'],
  'coordination.k8s.io/v1': ['leases'],
  'policy/v1': ['poddisruptionbudgets'],
  'storage.k8s.io/v1': ['csinodes', 'storageclasses', 'volumeattachments'],
};
const EVICTION = { name: 'pods/eviction', kind: 'Eviction', namespaced: true, group: 'policy', version: 'v1' };
const PATH =
  /^\/(?:api\/(v1)|apis\/([^/]+)(?:\/([^/]+))?)(?:\/namespaces\/([^/]+)(?=\/))?(?:\/([^/]+))?(?:\/([^/]+))?(?:\/([^/]+))?$/;

const isPlain = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** https://www.rfc-editor.org/rfc/rfc7386 */
function merge(target, patch) {
  if (!isPlain(patch)) return patch;
  const merged = { ...(isPlain(target) && target) };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = merge(merged[key], value);
  }
  return merged;
}

/** As much of kube-apiserver as the product and the trials use. The contract tests hold it to the real one. */
export class ApiServer {
  readonly store = new Store();
  /** How far behind the cache is, for the next listing that allows that. */
  findLag = () => 0;
  /** What is left of each paged listing, by its token. */
  readonly #rests: object[][] = [];

  answer(method: string, path: string, query: URLSearchParams, body?) {
    try {
      return { status: method === 'POST' ? 201 : 200, value: this.#route(method, path, query, body) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { status: error.code, value: { kind: 'Status', ...error } };
    }
  }

  #route(method: string, path: string, query: URLSearchParams, body) {
    const [, core, group, version, namespace, resource, name, part] = PATH.exec(path);
    const served = SERVED[core ?? `${group}/${version ?? 'v1'}`];
    if (!served) throw new Refusal(404, 'the server could not find the requested resource');
    if (!core && !version) return { versions: [{ groupVersion: `${group}/v1` }] };
    if (!resource) return { resources: [...served.map(toResource), ...(core ? [EVICTION] : [])] };
    if (!served.includes(resource)) throw new Error(`${path} is not simulated`);
    if (method === 'POST' && !name) return this.#create(resource, namespace, body);
    if (!name) {
      const listing = this.#list(resource, namespace, query);
      if (method === 'DELETE') for (const object of listing.items) this.#delete(resource, object, body);
      return listing;
    }

    const object = this.store.get(resource, { namespace, name: decodeURIComponent(name) });
    if (!object) throw new Refusal(404, `${resource} "${name}" not found`);
    if (method === 'PATCH') return this.#patch(resource, object, body, part === 'status');
    if (method === 'DELETE') this.#delete(resource, object, body);
    if (part === 'eviction') evictPod(this.store, object, body.deleteOptions);
    return object;
  }

  #list(resource: string, namespace: string | undefined, query: URLSearchParams) {
    const isCached = query.get('resourceVersion') === '0';
    const matches = toFilter(query);
    const all = query.has('continue')
      ? this.#rests[Number(query.get('continue'))]
      : this.store
          .list(resource, isCached ? this.findLag() : 0)
          .filter((object) => (!namespace || object.metadata.namespace === namespace) && matches(object));
    // The cache knows no pages.
    const limit = (!isCached && Number(query.get('limit'))) || all.length;
    const token = limit < all.length ? String(this.#rests.push(all.slice(limit)) - 1) : undefined;
    return { metadata: { resourceVersion: String(this.store.revision), continue: token }, items: all.slice(0, limit) };
  }

  #create(resource: string, namespace: string | undefined, given) {
    const object = merge(given, { metadata: namespace ? { namespace } : {} });
    if (resource === 'pods') return createPod(this.store, object);
    return this.store.create(resource, resource === 'nodes' ? toStoredNode(object) : { ...object, status: {} });
  }

  #patch(resource: string, object, { status, ...rest }, isStatus: boolean) {
    const { resourceVersion = object.metadata.resourceVersion } = rest.metadata ?? {};
    if (resourceVersion !== object.metadata.resourceVersion)
      throw new Refusal(409, `Operation cannot be fulfilled on ${resource}: the object has been modified`);
    const patched = merge(object, isStatus ? { status } : rest);
    return this.store.update(resource, resource === 'nodes' ? toStoredNode(patched) : patched);
  }

  #delete(resource: string, object, options) {
    if (resource === 'pods') deletePod(this.store, object, options);
    else this.store.remove(resource, object);
  }
}

const toResource = (name: string) => ({ name, kind: name, namespaced: true });

/** What is empty or false is left out, and times lose their milliseconds. */
function toStoredNode(node) {
  const { metadata, spec = {}, status = {} } = node;
  const orNull = (value) => (value && Object.keys(value).length > 0 ? value : null);
  const conditions = status.conditions?.map(({ lastTransitionTime: time, ...rest }) => ({
    ...rest,
    lastTransitionTime: time ? toTimestamp(Date.parse(time)) : null,
  }));
  return merge(node, {
    metadata: { annotations: orNull(metadata.annotations) },
    spec: { unschedulable: spec.unschedulable || null, taints: orNull(spec.taints) },
    status: { conditions: conditions ?? null },
  });
}
