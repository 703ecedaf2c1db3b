import { encodeForecasts, type Forecast, readForecasts } from '../../cluster/formats/forecast.ts';
import { withAllJobs } from '../../config/jobs.ts';
import { type StateData, toForecastsKey, updateState } from '../../kube/state.ts';
import { measureState, STATE_LIMIT } from '../../kube/state-size.ts';
import { hold } from '../../planner/blocker.ts';
import { toRequestsDimensions } from '../../planner/metrics.ts';
import { toEntry } from '../../planner/plan.ts';
import { compareBy } from '../../primitives/collections.ts';
import { InputError, NewerFormatError } from '../../primitives/errors.ts';
import { addReading, isDue } from '../../signals/forecast/renewal.ts';
import { type ForecastRequest, listForecastRequests } from '../../signals/sources/registry.ts';
import type { ForecastLoad } from '../../signals/sources/source.ts';
import type { Cluster } from '../client-cache.ts';
import type { ClusterRegistry } from '../cluster-registry.ts';
import { fitToHistory } from '../observe/forecasts.ts';
import { type Run, writesTo } from '../run.ts';

/** Some 20 models of minutes. The rest of the ConfigMap is for what cannot be fitted again. */
const MAX_STORED = 256 * 1024;
const NO_ROOM = 'the state ConfigMap has no room for its model';

/** A fit keeps the processor for about a second, so an invocation makes one, however many clusters it has. */
const fitting = new WeakSet<ClusterRegistry>();

/** Keeps a cluster's forecasts through one of the functions' passes. */
export class ForecastRecorder {
  readonly #key: string;
  readonly #requests: ForecastRequest[];

  constructor(
    private readonly run: Run,
    private readonly cluster: Cluster,
    private readonly readState: () => Promise<StateData>,
  ) {
    const { pools, workloads, owner } = withAllJobs(cluster.config);
    this.#key = toForecastsKey(owner);
    this.#requests = listForecastRequests([...pools, ...workloads]);
  }

  /** Fits the forecast that has waited longest, if one is due. It runs beside the pass, so no action waits for a source. */
  async refit(): Promise<void> {
    const { run, cluster } = this;
    if (!this.#stores() || this.#requests.length === 0) return;
    const now = run.now();
    const request = await this.#claim(now);
    if (!request) return;

    const { id } = request;
    const outcome = await fitToHistory(cluster, request, now);
    const store = (change: Partial<Forecast>): Promise<boolean> =>
      this.#update((all) => all.map((each) => (each.id === id ? { ...each, error: undefined, ...change } : each)));
    const isStored = await store('id' in outcome ? { aside: undefined, model: undefined, ...outcome } : outcome);
    if (!isStored) await store({ fittedAt: now, aside: undefined, model: undefined, readings: [], error: NO_ROOM });
    this.#report(request, isStored ? outcome : { error: NO_ROOM });
  }

  /** Publishes the loads that no other source has, keeps the latest readings, and drops what is no longer forecast. */
  async record(loads: ForecastLoad[]): Promise<void> {
    const { run, cluster } = this;
    const latest = new Map(loads.map((load) => [load.id, load]));
    for (const { series, value } of latest.values())
      if ('requests' in series)
        run.measure({ name: 'Requests', value, dimensions: toRequestsDimensions(cluster.config, series.requests) });
    if (!this.#stores()) return;

    const change = (all: Forecast[]): Forecast[] =>
      all.map((each) => {
        const load = latest.get(each.id);
        return load ? addReading(each, load) : each;
      });
    // A state that cannot be read has been reported by whatever needs it.
    const known = await this.readState().catch(() => undefined);
    if (known && this.#toPatch(known, change)?.[this.#key] !== undefined) await this.#update(change);
  }

  #stores(): boolean {
    return this.run.isDeployed && writesTo(this.run, this.cluster);
  }

  /** The attempt is stored first. So history is read rarely also where a fit cannot be stored, or ends its function. */
  async #claim(now: number): Promise<ForecastRequest | undefined> {
    const { registry } = this.run;
    const findDue = (all: Forecast[]): ForecastRequest | undefined => {
      const find = ({ id }: ForecastRequest): Forecast | undefined => all.find((each) => each.id === id);
      const due = this.#requests.filter((each) => isDue(find(each), now));
      return due.sort(compareBy((each) => find(each)?.triedAt ?? 0))[0];
    };
    const known = this.#read(await this.readState());
    if (!known || !findDue(known) || fitting.has(registry)) return undefined;
    fitting.add(registry);

    let claimed: ForecastRequest | undefined;
    const isStored = await this.#update((all) => {
      claimed = findDue(all);
      if (!claimed) return all;
      const { id } = claimed;
      const own = all.find((each) => each.id === id) ?? { id, readings: [] };
      return [...all.filter((each) => each !== own), { ...own, triedAt: now }];
    });
    return isStored ? claimed : undefined;
  }

  /** Returns whether there was room. */
  async #update(change: (all: Forecast[]) => Forecast[]): Promise<boolean> {
    let hasRoom = false;
    await updateState(this.cluster.kube, (data) => {
      const patch = this.#toPatch(data, change);
      hasRoom = patch !== undefined;
      return patch ?? {};
    });
    return hasRoom;
  }

  #toPatch(data: StateData, change: (all: Forecast[]) => Forecast[]): Record<string, string | null> | undefined {
    const stored = this.#read(data);
    if (!stored) return undefined;
    const kept = change(stored.filter(({ id }) => this.#requests.some((request) => request.id === id)));
    const patch = { [this.#key]: kept.length > 0 ? encodeForecasts(kept) : null };
    if (patch[this.#key] === (data[this.#key] ?? null)) return {};
    return measureState(patch) <= MAX_STORED && measureState({ ...data, ...patch }) <= STATE_LIMIT ? patch : undefined;
  }

  /** Undefined if a later release has stored them. Junk holds nothing that the sources will not say again. */
  #read(data: StateData): Forecast[] | undefined {
    const stored = readForecasts(data[this.#key]);
    if (stored instanceof NewerFormatError) return undefined;
    return stored instanceof InputError ? [] : stored;
  }

  #report({ signal, target }: ForecastRequest, { error, aside }: Pick<Forecast, 'error' | 'aside'>): void {
    const reason = (error ?? aside) ? 'forecast-aside' : 'forecast-fitted';
    const line = { ...hold(reason, error ?? aside), signal: { name: `forecast of ${signal}` } };
    this.run.report(toEntry({ cluster: this.cluster.config.id, ...target }, line, error ? 'failed' : 'held'));
  }
}
