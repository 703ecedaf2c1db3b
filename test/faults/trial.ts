import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../lib/primitives/time.ts';
import type { Cluster } from '../sandbox/cluster.ts';
import { QuickDice } from '../sandbox/dice.ts';
import type { Driver } from '../sandbox/driver.ts';
import { AT_ONCE } from '../sandbox/pools.ts';
import { RETIREMENT_BUDGET } from './budget-referee.ts';
import { Functions } from './functions.ts';
import { Referee } from './referee.ts';
import { EVENTFUL_TICKS, listUnmet, Stage, type Work } from './stage.ts';
import { Weather } from './weather.ts';
import { ALL_WORK, WORK } from './work/registry.ts';

/** The longest is enough for the last calls of all work to meet faults too. After the others, the calm finds it half done. */
const FAULT_TICKS = [15, 30, 60];
const CALM_TICKS = 120;
const CALM_TICK = 40 * SECOND;

/**
 * Gives Poolkeeper several kinds of work at once under faults, and then goes on without, until all is at rest. The
 * cluster and the driver are the sandbox's or the simulation's.
 */
export async function runTrial(cluster: Cluster, driver: Driver, seed: number, kinds = ALL_WORK) {
  const notes: { time: number; what: string }[] = [];
  const note = (what: string) => void notes.push({ time: driver.now(), what });
  const dice = new QuickDice(seed);
  const functions = new Functions(cluster.name, driver, dice, note);
  const { events, work } = functions;
  const referee = new Referee(cluster, driver.now);
  functions.onAcknowledged = (body) => referee.seeAcknowledged(body);
  const stage = new Stage(cluster, seed, referee, driver.now, note, (body) => events.send(body));
  const { plot } = stage;
  const all: Work[] = [];
  for (const kind of kinds) all.push(await WORK[kind](stage));
  stage.configure({
    scaling: { scaleDown: AT_ONCE, consolidation: kinds.includes('flexible') && { after: '0s' } },
    retirement: { budget: RETIREMENT_BUDGET },
  });

  const weather = new Weather(cluster, { dice, driver, note, overtake: functions.deliver });
  const outage = () => Object.assign(weather, { isUnreachable: true });
  const happenings = [outage, ...all.flatMap((each) => each.happenings ?? [])].map((happen) => ({
    happen,
    at: plot.below(EVENTFUL_TICKS),
  }));
  const holds = () => referee.violations.length === 0;
  const ask = (question: keyof Work) => Promise.all(all.map((each) => each[question]?.()));
  let count = 0;
  const tick = async (length: number) => {
    for (const { happen, at } of happenings) if (at === count) await happen();
    await stage.reclaim();
    await weather.delayLaunches();
    for (const each of all) await each.onTick?.(count);
    await driver.tick(length, functions.deliver, weather.isOn);
    await referee.seeNodes(weather.rivalMarks);
    count += 1;
  };

  const isBusy = async () => count < EVENTFUL_TICKS || stage.doomed.size > 0 || (await ask('isBusy')).some(Boolean);
  const faultTicks = plot.pick(FAULT_TICKS);
  while (count < faultTicks && holds() && (await isBusy())) {
    weather.isUnreachable &&= plot.chance(0.5);
    await tick((10 + plot.below(25)) * SECOND);
  }

  note('the faults are over');
  for (const each of [events, work]) each.isUnruly = false;
  weather.isOn = false;
  referee.calmSince = driver.now();
  const tickUntil = async (check: () => Promise<boolean>) => {
    for (const end = count + CALM_TICKS; holds() && !(await check()); await tick(CALM_TICK))
      if (count === end) return false;
    return true;
  };
  for (const each of all) await each.onCalm?.(tickUntil);

  const listUnrest = async () => [
    ...(await ask('listUnrest')).flatMap((found) => found ?? []),
    ...listUnmet({ messages: [events.waiting.size + work.waiting.size, 0], doomed: [stage.doomed.size, 0] }),
    ...(await referee.faultsOfState(await stage.listMembers())),
  ];
  let [unrest, writes, quiet] = [[], -1, 0];
  await tickUntil(async () => {
    const { length } = driver.having({ status: 'done' });
    [writes, quiet] = [length, length === writes ? quiet + 1 : 0];
    // The sandbox's scheduler and controllers run on the real clock.
    if (quiet > 2) await sleep(200);
    unrest = quiet >= 2 ? await listUnrest() : ['it never stopped writing'];
    return unrest.length === 0;
  });
  for (const { detail } of driver.having({ reason: 'bad-input' }))
    referee.violations.push(`an input is refused: ${detail}`);
  const violations = holds() ? unrest : [...new Set(referee.violations)];
  return { violations, notes, deadLetters: [...events.deadLetters, ...work.deadLetters] };
}

/** How often each kind of thing has happened. A note's particulars follow its colon. */
export function countNotes(notes: { what: string }[]) {
  const counts: Record<string, number> = {};
  for (const [kind] of notes.map(({ what }) => what.split(':'))) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}
