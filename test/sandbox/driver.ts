import { AsyncLocalStorage } from 'node:async_hooks';
import { setMaxListeners } from 'node:events';
import { CLIENT_SETTINGS } from '../../lib/aws/call.ts';
import type { Notification } from '../../lib/cluster/formats/notification.ts';
import { loadConfig } from '../../lib/config/load.ts';
import { ClientCache } from '../../lib/controllers/client-cache.ts';
import { ClusterRegistry } from '../../lib/controllers/cluster-registry.ts';
import { takeIntents } from '../../lib/controllers/events.ts';
import type { Followup, Run } from '../../lib/controllers/run.ts';
import { takeWork } from '../../lib/controllers/work.ts';
import { readEvent } from '../../lib/interruption/envelope.ts';
import { listIntents } from '../../lib/interruption/event-input.ts';
import type { Entry } from '../../lib/planner/plan.ts';
import { isAwsWrite } from './aws/front.ts';
import type { Cluster } from './cluster.ts';
import { isKubeWrite } from './kube/front.ts';
import { until } from './until.ts';

/** Longer than the Lease lasts, and than a step may be overdue. */
const ROUND = 31_000;
/** A pod that takes longer is not meant to start. */
const POD_START = 5000;

/** AWS_ENDPOINT_URL is the whole process's, so every client is told the front of the cluster whose invocation is calling. */
const front = new AsyncLocalStorage<string>();
Object.assign(CLIENT_SETTINGS, {
  endpoint: async () => ({ url: new URL(front.getStore() ?? process.env.AWS_ENDPOINT_URL) }),
});

/** Runs the functions' code in this process, on a clock that skips the waits, so that a run can be ended at any call. */
export class Driver {
  readonly entries: Entry[] = [];
  readonly notifications: Notification[] = [];
  readonly measures = [];
  readonly #clients = new ClientCache();
  #queue: Followup[] = [];
  readonly #neverStarting = new Set<string>();
  #skipped = 0;
  readonly #running = new Set<AbortController>();

  constructor(private readonly cluster: Cluster) {}

  now = () => Date.now() + this.#skipped;

  skip(time: number) {
    this.#skipped += time;
    this.cluster.aws.rateLimits.skip(time);
    this.cluster.aws.capacity.skip(time);
    this.cluster.aws.zonalShifts.skip(time);
    this.cluster.aws.metrics.skip(time);
  }

  /** Lets time pass once the writes that have arrived have taken effect, which must not seem to take that long. */
  async wait(time: number) {
    await Promise.all([this.cluster.aws.settled(isAwsWrite), this.cluster.kube.settled(isKubeWrite)]);
    this.skip(time);
  }

  /** Runs `deliver` to its end, and then skips to the next tick. */
  async tick(length: number, deliver: () => Promise<unknown>) {
    await deliver();
    await this.#settle();
    this.skip(length);
  }

  /** Ends the invocations that are running. They make no further call, and queue nothing. */
  kill() {
    for (const each of this.#running) each.abort(new Error('The function was killed'));
  }

  having(fields: object) {
    return this.entries.filter((entry) => Object.entries(fields).every(([key, value]) => entry[key] === value));
  }

  async pass() {
    await this.#deliver([{ version: 1, type: 'pass', cluster: this.cluster.name, time: this.now() }]);
    await this.#settle();
  }

  /** Hands events to the interruption function, as one batch. */
  async receive(...events: object[]) {
    await this.invoke(
      (run) =>
        takeIntents(
          run,
          events.flatMap((event) => listIntents(readEvent(event, run.now()), run.report)),
        ),
      (followup) => this.#queue.push(followup),
    );
  }

  /** A pass, and half a minute later the steps that are queued. */
  async round() {
    const { length: before } = this.entries;
    await this.pass();
    this.skip(ROUND);
    await this.steps();
    await this.#settle();
    if (this.entries.slice(before).some(({ reason }) => reason === 'pod-blocked')) await this.#awaitStartingPods();
  }

  /** The steps that are queued, whenever they are due. */
  async steps() {
    const steps = this.#queue.splice(0).filter(({ work, unchained }) => work.type !== 'pass' && !unchained);
    if (steps.length > 0) await this.#deliver(steps.map(({ work }) => work));
  }

  async until(what: string, check: () => unknown, rounds = 60) {
    for (let round = 0; round < rounds; round += 1) {
      await this.round();
      if (await check()) return;
    }
    const last = this.entries.slice(-12).map((entry) => JSON.stringify(entry));
    throw new Error(`Gave up waiting until ${what}. The last entries:\n${last.join('\n')}`);
  }

  async rounds(count: number) {
    for (let round = 0; round < count; round += 1) await this.round();
  }

  /** Does a task as one invocation, whose later work goes to `queue`. Returns undefined if it is killed. */
  async invoke<Result>(task: (run: Run) => Promise<Result>, queue: (followup: Followup) => unknown) {
    const config = await loadConfig(this.cluster.configFile);
    const running = new AbortController();
    const { signal } = running;
    setMaxListeners(0, signal);
    this.#running.add(running);
    const result = await front.run(this.cluster.aws.url, task, {
      registry: new ClusterRegistry(config, this.#clients, signal),
      apply: true,
      isDeployed: true,
      now: this.now,
      report: (entry) => void (signal.aborted || this.entries.push(entry)),
      measure: (measure) => void this.measures.push(measure),
      notifications: this.notifications,
      schedule: async (followup) => void (signal.aborted || (await queue(followup))),
    });
    this.#running.delete(running);
    return signal.aborted ? undefined : result;
  }

  async #deliver(work: Followup['work'][]) {
    const deliveries = work.map((each) => ({ work: each, repeated: false }));
    await this.invoke(
      (run) => takeWork(run, deliveries),
      (followup) => this.#queue.push(followup),
    );
  }

  /** Pods start on the real clock, and quick rounds would use up a drain's patience with a budget before one has. */
  async #awaitStartingPods() {
    const { admin, workloads } = this.cluster;
    const listStarting = async () =>
      (await admin.list(`${workloads.core}/pods?fieldSelector=status.phase=Pending`))
        .filter(({ status }) => !status.conditions?.some(({ reason }) => reason === 'Unschedulable'))
        .map(({ metadata }) => metadata.uid)
        .filter((uid) => !this.#neverStarting.has(uid));
    await until('the pods have started', async () => (await listStarting()).length === 0, POD_START).catch(async () => {
      for (const uid of await listStarting()) this.#neverStarting.add(uid);
    });
  }

  async #settle() {
    await Promise.all([this.cluster.aws.settled(), this.cluster.kube.settled()]);
  }
}
