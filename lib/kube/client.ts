import * as z from 'zod';
import { parseAs, parseJson, toMessage } from '../primitives/errors.ts';
import { SECOND } from '../primitives/time.ts';
import type { Connection, Request } from './connection.ts';
import { hasStatus, ignoreStatus } from './errors.ts';

const PAGE_SIZE = 500;
const PAGE_TIMEOUT = 15 * SECOND;
const LIST_ATTEMPTS = 3;
/** About as many pods as a function can read and decide on in its time and memory. */
export const MAX_ITEMS = 65_000;
/** A listing that has come this far is worth some calls to learn whether it will end within that limit. */
const LONG_LISTING = 5000;

const pageSchema = z.object({
  items: z.array(z.unknown()),
  metadata: z.object({ continue: z.string().optional(), remainingItemCount: z.number().default(0) }),
});

/** A cluster's API, for as long as one invocation may use it. */
export class Kube {
  constructor(
    readonly connection: Connection,
    private readonly signal: AbortSignal,
    private readonly checkWrite?: () => void,
    /** How many writes have met another writer's. */
    readonly counts = { conflicts: 0 },
  ) {}

  /** The same API, where `check` may throw before each attempt at a write, retries included. */
  guardWrites(check: () => void): Kube {
    return new Kube(this.connection, this.signal, check, this.counts);
  }

  async send<Schema extends z.ZodType>(request: Request, schema: Schema): Promise<z.output<Schema>> {
    const body = await this.#send(request);
    const what = `The answer to ${request.method} ${request.path}`;
    return checkAnswer(() => parseAs(schema, parseJson(body, what), what));
  }

  /** For a request whose answer is of no use. Returns true, so that it can be told from a status that is ignored. */
  async write(request: Request): Promise<true> {
    await this.#send(request);
    return true;
  }

  #send(request: Request): Promise<string> {
    return this.connection.send(request, this.signal, this.checkWrite);
  }

  /** The object, or undefined if there is none. */
  get<Schema extends z.ZodType>(path: string, schema: Schema): Promise<z.output<Schema> | undefined> {
    return ignoreStatus([404], this.send({ method: 'GET', path }, schema));
  }

  /** How many items there are, if one page tells. The server counts the rest only of a listing with no selector. */
  async count(path: string, selectors?: Request['query']): Promise<number | undefined> {
    const query = { ...selectors, limit: String(selectors ? PAGE_SIZE : 1) };
    const { items, metadata } = await this.send({ method: 'GET', path, query, timeout: PAGE_TIMEOUT }, pageSchema);
    return metadata.continue && !metadata.remainingItemCount ? undefined : items.length + metadata.remainingItemCount;
  }

  /** Every item as of one moment. A listing that outlives its token starts over, since a part is not a list. */
  async list<Schema extends z.ZodType>(
    path: string,
    schema: Schema,
    selectors: Request['query'] = {},
    isTooLong?: () => Promise<boolean>,
  ): Promise<z.output<Schema>[]> {
    const what = `An item in the answer to GET ${path}`;
    for (let attempt = 1; ; attempt += 1) {
      try {
        const items: z.output<Schema>[] = [];
        let token: string | undefined;
        do {
          const query = { ...selectors, limit: String(PAGE_SIZE), continue: token };
          const page = await this.send({ method: 'GET', path, query, timeout: PAGE_TIMEOUT }, pageSchema);
          const becomesLong = items.length < LONG_LISTING && items.length + page.items.length >= LONG_LISTING;
          items.push(...checkAnswer(() => page.items.map((item) => parseAs(schema, item, what))));
          if (items.length + page.metadata.remainingItemCount > MAX_ITEMS || (becomesLong && (await isTooLong?.())))
            throw new Error(`${path} lists more than ${MAX_ITEMS} objects, which is the most that Poolkeeper reads`);
          token = page.metadata.continue;
        } while (token);
        return items;
      } catch (error) {
        if (!hasStatus(error, 410) || attempt === LIST_ATTEMPTS) throw error;
      }
    }
  }
}

/** Throws no InputError, since the message that led here is not to blame. */
function checkAnswer<Value>(parse: () => Value): Value {
  try {
    return parse();
  } catch (error) {
    throw new Error(toMessage(error));
  }
}

/** Joins a path, keeping each name one segment whatever it holds. */
export function joinPath(base: string, ...names: string[]): string {
  return [base, ...names.map(encodeURIComponent)].join('/');
}
