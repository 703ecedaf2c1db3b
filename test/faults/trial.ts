import { setTimeout as sleep } from 'node:timers/promises';
import { encodeWork } from '../../lib/cluster/formats/work.ts';
import { handleBatch } from '../../lib/lambda/batch.ts';
import { createEventHandler } from '../../lib/lambda/interruption.ts';
import { createWorkHandler } from '../../lib/lambda/reconcile.ts';
import { toChunks } from '../../lib/primitives/collections.ts';
import { formatTime, SECOND } from '../../lib/primitives/time.ts';
import { AT_ONCE, guardedService, pool, requesting, rolledPool } from '../integration/pools.ts';
import { rebalanceRecommendation, spotWarning } from '../sandbox/aws/events.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { Dice } from '../sandbox/dice.ts';
import { Driver } from '../sandbox/driver.ts';
import { createFlexiblePool } from './flexible-pool.ts';
import { LaunchReferee } from './launch-referee.ts';
import { Mishaps } from './mishaps.ts';
import { UnrulyQueue } from './queue.ts';
import { RETIREMENT_BUDGET, Referee } from './referee.ts';
import { createUnhealthyPool, REPAIR } from './unhealthy-pool.ts';
import { Weather } from './weather.ts';

/** Things happen in the first ticks. The faults go on until the retiring and consolidating are done, so that their last calls meet them too. */
const EVENTFUL_TICKS = 10;
const STORMY_TICKS = 60;
const CALM_TICKS = 120;
const REPLICAS = 12;
const GENERAL_MAX = 6;

/**
 * Runs interruptions, scaling, consolidation, a roll, a repair and a decommission at once under faults, and then without, until
 * all is at rest. The seed fixes the choices. Which call meets which fault also depends on how the calls interleave.
 */
export async function runTrial(cluster: Cluster, seed: number) {
  const { machines, workloads, admin } = cluster;
  const faults = new Map<string, number>();
  const note = (fault: string) => void faults.set(fault, (faults.get(fault) ?? 0) + 1);
  const [dice, plot] = [new Dice(seed), new Dice(`plot ${seed}`)];
  const mishaps = new Mishaps(cluster, note);
  const legacy = await pool(cluster, 'legacy', 2, { input: { MinSize: 2 } });
  await mishaps.createSlowPod();
  const general = await pool(cluster, 'general', 2, { input: { MinSize: 1, MaxSize: GENERAL_MAX } });
  const rolled = await rolledPool(cluster, 'rolled', 2);
  await rolled.newVersion();
  // Some seeds have a grace period that is longer than a spot warning's notice.
  const terminationGracePeriodSeconds = seed % 2 === 0 ? 30 : 600;
  await guardedService(cluster, REPLICAS, requesting({ cpu: '150m' }, { terminationGracePeriodSeconds }));
  const flexible = await createFlexiblePool(cluster, plot, note);
  const unhealthy = await createUnhealthyPool(cluster, seed, note);
  const pools = [
    general.config,
    unhealthy.config,
    flexible.config,
    { ...legacy.config, decommission: true },
    { ...rolled.config, roll: true, scaling: false },
  ];
  cluster.configure({
    interruptions: { policies: { rebalance: 'replace' } },
    scaling: { scaleDown: AT_ONCE, consolidation: { after: '0s' } },
    retirement: { budget: RETIREMENT_BUDGET },
    repair: REPAIR,
    pools,
  });

  const driver = new Driver(cluster);
  const [events, work] = [0, 1].map(() => new UnrulyQueue(dice, driver.now, note));
  const queueWork = ({ work: next, due, unchained }) => unchained || work.send(encodeWork(next), due);
  const queuePass = () =>
    work.send(encodeWork({ version: 1, type: 'pass', cluster: cluster.name, time: driver.now() }));
  const deliver = (queue: UnrulyQueue, handler) =>
    toChunks(queue.receive(), 1 + dice.below(10)).map(async (Records) => {
      const handle = (run) => handleBatch({ queues: queue.client, report: run.report }, { Records }, handler(run));
      const kept = (await driver.invoke(handle, queueWork))?.batchItemFailures.map(
        ({ itemIdentifier }) => itemIdentifier,
      );
      for (const { messageId, body } of Records) {
        if (!kept || kept.includes(messageId)) continue;
        queue.waiting.delete(messageId);
        if (queue === events && !queue.deadLetters.includes(body)) await referee.seeAcknowledged(body);
      }
    });
  const deliverAll = () => Promise.all([...deliver(events, createEventHandler), ...deliver(work, createWorkHandler)]);
  const launches = new LaunchReferee(cluster, flexible.wouldHold);
  const referee = new Referee(cluster, driver.now, launches);
  const overtake = () => Promise.all([queuePass(), deliverAll()]);
  const weather = new Weather(cluster, { dice, driver, note, overtake });

  const doomed = new Set<{ id: string }>();
  const victim = async (pools: (typeof general)[]) => {
    const members = (await Promise.all(pools.map((each) => each.members()))).flat();
    return plot.pick(machines.all().filter(({ id }) => members.includes(id) && !referee.deadlines.has(id)));
  };
  const publish = (event: object) => events.send(JSON.stringify({ ...event, time: formatTime(driver.now()) }));
  const warn = async () => {
    const machine = await victim([general, legacy, rolled, flexible, unhealthy]);
    if (!machine) return;
    await mishaps.createGuardedPod(machine);
    doomed.add(machine);
    referee.seeWarning(machine.id);
    publish(spotWarning(machine.id));
  };
  const scaleIn = async () => {
    const machine = (await general.desired()) > 1 && (await victim([general]));
    if (!machine) return;
    referee.seeHook(machine.id);
    publish(await machines.hold(machine, 'terminate'));
  };
  let atRisk: { id: string; node: string };
  const advise = async () => {
    atRisk = await victim([general]);
    if (atRisk) publish(rebalanceRecommendation(atRisk.id));
  };
  const burstSize = 2 + plot.below(4);
  const burst = () => workloads.create('Deployment', 'burst', burstSize, requesting({ cpu: '1500m' }));
  const outage = async () => Object.assign(weather, { isUnreachable: true });
  const [surge, ebb] = [flexible.surge, flexible.ebb].map(
    (scale) => () => scale().then(() => launches.seeDemandChange()),
  );
  const breakNode = () => unhealthy.breakNode(referee);
  const happenings = [warn, warn, scaleIn, advise, burst, outage, surge, flexible.runShort, breakNode].map(
    (happen) => ({
      happen,
      at: plot.below(EVENTFUL_TICKS),
    }),
  );

  const tick = async (length: number) => {
    for (const machine of doomed) {
      if (driver.now() < referee.deadlines.get(machine.id)) continue;
      doomed.delete(machine);
      referee.ended.add(machine.id);
      if (machines.stateOf(machine) !== 'terminated') await machines.terminate(machine);
    }
    await weather.delayLaunches();
    await mishaps.finishSlowPods(legacy.machines);
    if (atRisk && !doomed.has(atRisk)) await mishaps.deleteNodeOnceDetached(atRisk, await general.members());
    queuePass();
    await deliverAll();
    await Promise.all([cluster.aws.settled(), cluster.kube.settled()]);
    await referee.seeNodes(weather.rivalMarks);
    driver.skip(length);
  };
  happenings.push({ happen: ebb, at: EVENTFUL_TICKS + plot.below(5) });
  const isBusy = async (count: number) =>
    happenings.some(({ at }) => at >= count) ||
    (await legacy.desired()) > 0 ||
    (await rolled.versions()).includes(1) ||
    (await unhealthy.listUnrest()).length > 0 ||
    (await flexible.listUnrest()).length > 0;
  for (let count = 0; count < STORMY_TICKS && referee.violations.length === 0 && (await isBusy(count)); count += 1) {
    weather.isUnreachable &&= plot.chance(0.5);
    for (const { happen, at } of happenings) if (at === count) await happen();
    await tick((10 + plot.below(25)) * SECOND);
  }

  weather.clear();
  flexible.endShortages();
  for (const queue of [events, work]) queue.isUnruly = false;
  const isShort = async () =>
    (await workloads.running('burst')).length < burstSize && (await general.desired()) < GENERAL_MAX;
  for (let count = 0; count < CALM_TICKS && (await isShort()); count += 1) await tick(40 * SECOND);
  if (await isShort()) {
    const pods = await admin.list(`${workloads.core}/pods?labelSelector=app=burst`);
    const states = pods.map(({ spec, status }) => `${status.phase} on ${spec.nodeName ?? 'no node'}`);
    referee.violations.push(`the pool did not scale up for the burst, whose pods are ${states.join(', ')}`);
  }
  for (const kind of ['deployments', 'replicasets'])
    await admin.delete(
      `/apis/apps/v1/namespaces/${cluster.name}/${kind}${kind === 'deployments' ? '/burst' : '?labelSelector=app=burst'}`,
    );
  await admin.delete(`${workloads.core}/pods?labelSelector=app=burst`);

  const unrest = async () => {
    const expected = { general: 1, legacy: 0, rolled: '2,2', web: REPLICAS, messages: 0, doomed: 0 };
    const members = (
      await Promise.all([general, legacy, rolled, flexible, unhealthy].map((each) => each.members()))
    ).flat();
    const found = {
      general: await general.desired(),
      legacy: await legacy.desired(),
      rolled: String(await rolled.versions()),
      web: (await workloads.running('web')).length,
      messages: events.waiting.size + work.waiting.size,
      doomed: doomed.size,
    };
    const unmet = Object.keys(expected).filter((key) => found[key] !== expected[key]);
    return [
      ...unmet.map((key) => `${key} is ${found[key]}, not ${expected[key]}`),
      ...(await flexible.listUnrest()),
      ...(await unhealthy.listUnrest()),
      ...(await referee.faultsOfState(members)),
    ];
  };
  let left = ['it never stopped writing'];
  for (let count = 0, quiet = 0; count < CALM_TICKS && left.length > 0 && referee.violations.length === 0; count += 1) {
    const before = driver.having({ status: 'done' }).length;
    await tick(40 * SECOND);
    quiet = driver.having({ status: 'done' }).length === before ? quiet + 1 : 0;
    left = quiet >= 2 ? await unrest() : ['it never stopped writing'];
    // The scheduler and the controllers run on the real clock.
    if (quiet > 2) await sleep(200);
  }
  const violations = referee.violations.length > 0 ? [...new Set(referee.violations)] : left;
  return { violations, faults, entries: driver.entries, deadLetters: [...events.deadLetters, ...work.deadLetters] };
}
