/** One value that is loaded on first use and shared by all who ask meanwhile. A failure is never kept. */
export class Cached<Value> {
  #loading: Promise<Value> | undefined;
  #value: Value | undefined;

  constructor(
    private readonly load: () => Promise<Value>,
    private readonly isFresh: (value: Value) => boolean = () => true,
  ) {}

  async get(): Promise<Value> {
    if (this.#value !== undefined && this.isFresh(this.#value)) return this.#value;
    this.#loading ??= this.load()
      .then((value) => {
        this.#value = value;
        return value;
      })
      .finally(() => {
        this.#loading = undefined;
      });
    return this.#loading;
  }

  /** Takes the value that failed, so that many callers who saw the same failure cause one reload. */
  forget(value: Value): void {
    if (this.#value === value) this.#value = undefined;
  }
}

/** Loads a value on first use. All who ask get that outcome, even if it is a failure. */
export function memoize<Value>(load: () => Promise<Value>): () => Promise<Value> {
  let loading: Promise<Value> | undefined;
  return () => {
    loading ??= load();
    return loading;
  };
}
