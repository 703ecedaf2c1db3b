import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { remember } from '../../../lib/primitives/collections.ts';

/** An answer other than success. */
export class Refusal {
  constructor(
    readonly code: number,
    readonly message: string,
    readonly details?: object,
  ) {}
}

/** The API server keeps whole seconds. */
export const toTimestamp = (time: number) => new Date(time).toISOString().replace(/\.\d+/, '');

const toKey = ({ namespace = '', name }) => `${namespace}/${name}`;

/** What etcd is to an API server. An object is never changed in place, so a reader may keep it. */
export class Store {
  revision = 0;
  readonly #objects = new Map<string, Map<string, object>>();
  /** What each write replaced, the oldest first. */
  readonly #undo: { at: number; resource: string; key: string; before?: object }[] = [];
  readonly #watchers: ((resource: string) => void)[] = [];

  watch(watcher: (resource: string) => void) {
    this.#watchers.push(watcher);
  }

  get(resource: string, names: { namespace?: string; name: string }) {
    return this.#objects.get(resource)?.get(toKey(names));
  }

  /** In the order of their keys. With a `lag`, as a cache that is that far behind has them. */
  list(resource: string, lag = 0) {
    const objects = new Map(this.#objects.get(resource));
    const since = Date.now() - lag;
    for (let index = this.#undo.length - 1; lag > 0 && this.#undo[index]?.at > since; index -= 1) {
      const { resource: changed, key, before } = this.#undo[index];
      if (changed === resource) objects.set(key, before);
    }
    return [...objects.keys()].sort().flatMap((key) => objects.get(key) ?? []);
  }

  create(resource: string, { metadata, ...rest }) {
    if (this.get(resource, metadata)) throw new Refusal(409, `${resource} "${metadata.name}" already exists`);
    const created = { ...metadata, uid: randomUUID(), creationTimestamp: toTimestamp(Date.now()) };
    return this.update(resource, { ...rest, metadata: created });
  }

  /** A write that changes nothing makes no new version. */
  update(resource: string, object) {
    const before = this.get(resource, object.metadata);
    if (isDeepStrictEqual(before, object)) return before;
    const after = { ...object, metadata: { ...object.metadata, resourceVersion: String(this.revision + 1) } };
    this.#write(resource, toKey(object.metadata), after);
    return after;
  }

  remove(resource: string, { metadata }) {
    this.#write(resource, toKey(metadata), undefined);
  }

  #write(resource: string, key: string, after: object | undefined) {
    const objects = remember(this.#objects, resource, () => new Map());
    this.revision += 1;
    this.#undo.push({ at: Date.now(), resource, key, before: objects.get(key) });
    if (after) objects.set(key, after);
    else objects.delete(key);
    for (const watcher of this.#watchers) watcher(resource);
  }
}
