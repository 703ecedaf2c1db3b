import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { LEASE_DURATION } from '../../lib/cluster/formats/pool-state.ts';
import { ClusterRegistry } from '../../lib/controllers/cluster-registry.ts';
import type { Followup, Run } from '../../lib/controllers/run.ts';
import type { Entry } from '../../lib/planner/plan.ts';
import { SECOND } from '../../lib/primitives/time.ts';
import type { Dice } from '../sandbox/dice.ts';
import type { SimulatedCluster } from './cluster.ts';
import { Environment } from './environment.ts';

/** What `reconcile` has of its timeout, and what `replay` has. */
const TIME_LIMITS = [27 * SECOND, 57 * SECOND];

/** Does for a trial what the sandbox's `Driver` does. Here calls take time, and invocations run on from one tick into the next. */
export class SimulatedDriver {
  readonly entries: (Entry & { time: number; by: string })[] = [];
  readonly #idle: Environment[] = [];
  readonly #running = new Map<Environment, AbortController>();
  readonly #killed = new Set<Environment>();
  readonly #parsedAnswers = new Map<string, object>();
  #started = 0;
  #hasFaults = true;

  constructor(
    private readonly cluster: SimulatedCluster,
    private readonly dice: Dice,
  ) {
    cluster.server.findLag = () => (this.#strikes(0.3) ? dice.below(60 * SECOND) : 0);
  }

  now = () => Date.now();
  wait = (time: number) => sleep(time);

  having(fields: object) {
    return this.entries.filter((entry) => Object.keys(fields).every((key) => entry[key] === fields[key]));
  }

  /** Under faults, a second delivery may follow the first at once, or at any time. */
  async tick(length: number, deliver: () => Promise<unknown>, hasFaults: boolean) {
    this.#hasFaults = hasFaults;
    const delays = this.#strikes(0.4) ? [0, this.dice.below(this.dice.pick([200, length]))] : [0];
    for (const delay of delays) setTimeout(() => deliver().catch(this.cluster.crash), delay);
    await sleep(length);
    if (this.cluster.errors.length > 0) throw this.cluster.errors[0];
  }

  /** Ends the invocation that has made the call, and its environment with it. */
  kill({ caller }) {
    this.#killed.add(caller);
    this.#running.get(caller)?.abort(new Error('The function was killed'));
  }

  async invoke<Result>(task: (run: Run) => Promise<Result>, queue: (followup: Followup) => unknown) {
    const environment = this.#findEnvironment();
    environment.pickLatency = this.#chooseLatency();
    environment.pickStall = this.#chooseStall();
    const limit = this.dice.pick(TIME_LIMITS);
    const running = new AbortController();
    setMaxListeners(0, running.signal);
    const timer = setTimeout(() => running.abort(new Error('the time for this run is up')), limit);
    this.#running.set(environment, running);
    const isAlive = () => !this.#killed.has(environment);
    const result = await task({
      registry: new ClusterRegistry(this.cluster.config, environment.clients, running.signal),
      apply: true,
      isDeployed: true,
      deadline: this.now() + limit,
      now: this.now,
      report: (entry) => void (isAlive() && this.entries.push({ ...entry, time: this.now(), by: environment.name })),
      measure: () => {},
      notifications: [],
      schedule: async (followup) => void (isAlive() && queue(followup)),
    });
    clearTimeout(timer);
    this.#running.delete(environment);
    this.#idle.push(environment);
    return isAlive() ? result : undefined;
  }

  #findEnvironment() {
    const idle = this.#idle.pop();
    if (idle) return this.#killed.has(idle) ? this.#findEnvironment() : idle;
    this.#started += 1;
    return new Environment(`f${this.#started}`, this.cluster, this.#parsedAnswers);
  }

  /** Most invocations are quick, with a rare call that is not. In some, many calls take seconds. */
  #chooseLatency() {
    const { dice } = this;
    const slowShare = this.#strikes(0.15) ? 0.1 + 0.4 * dice.share() : 0.003;
    return () => 1 + dice.below(this.#strikes(slowShare) ? dice.pick([SECOND, 3 * SECOND, 6 * SECOND]) : 25);
  }

  /** Some stand still once, for up to as long as the Lease lasts. That is likelier where it may matter: beside its holder. */
  #chooseStall() {
    const { dice } = this;
    let answersLeft = this.#strikes(0.1) ? dice.below(40) : -1;
    return (seesLeaseHeld: boolean) => {
      if (seesLeaseHeld && this.#strikes(0.5)) answersLeft = dice.below(25);
      return answersLeft-- === 0 ? dice.pick([dice.below(LEASE_DURATION), LEASE_DURATION]) : 0;
    };
  }

  #strikes(share: number) {
    return this.#hasFaults && this.dice.chance(share);
  }
}
