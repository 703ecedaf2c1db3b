import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encodePoolState } from '../../../lib/cluster/formats/pool-state.ts';
import { parseConfig } from '../../../lib/config/load.ts';
import { HOUR, MINUTE, SECOND } from '../../../lib/primitives/time.ts';
import { toCarry } from '../../../lib/signals/arithmetic.ts';
import { collectRecommendations } from '../../../lib/signals/sources/registry.ts';
import { applyFloor } from '../../../lib/workloads/hpas.ts';
import { planWorkloads } from '../../../lib/workloads/workloads.ts';
import { cluster, NOW, SEED, toSource } from '../builders.ts';

const target = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web' };
const metric = (goal: object, query = 'load') => ({
  metric: { prometheus: { url: 'http://prometheus', query }, ...goal },
});
const EACH = metric({ averageValue: 1 });
const NOON = { start: '0 12 * * *', duration: '1h' };
const AT_ONCE = { down: { stabilization: '0s' } };

/** A workload that is decided on again and again, and takes each size that it is given. */
class Workload {
  now = NOW;
  state: string | undefined;
  readonly config;

  constructor(
    public size: number,
    settings: object,
  ) {
    this.config = cluster({}, { workloads: [{ name: 'web', target, max: 1000, ...settings }] });
  }

  /** A reading for each signal: a value, null for no data, or the text of an error. */
  sees(...values: (number | string | null)[]) {
    const readings = this.config.workloads[0].signals.map((signal, index) => {
      const value = values[index] ?? undefined;
      return { source: toSource(signal), ...(typeof value === 'string' ? { error: value } : { value }) };
    });
    const targets = [{ name: 'web', scale: { desired: this.size, observed: this.size }, state: this.state }];
    const [{ write, memory }] = planWorkloads({ targets, hpas: [], readings }, this.config, this.now);
    this.state = encodePoolState({ version: 1, ...memory.change });
    this.size = write?.action.size.to ?? this.size;
    return this.size;
  }

  after(time: number) {
    this.now += time;
    return this;
  }
}

describe('known answers', () => {
  test.each([
    [3, { averageValue: 2150 }, 8600, 4],
    [5, { averageValue: 2867 }, 8600, 3],
    [3, { value: 8888 }, 8600, 3],
    [8, { value: 3 }, 50, 134],
    [0, { averageValue: 50 }, 304, 7],
    [2, { utilization: 50 }, 0.6, 3],
    [5, { averageValue: 50 }, 0, 0],
    [5, { value: 50 }, 0, 1],
    [10, { averageValue: 0.1 }, 1.1, 10],
    [1, { averageValue: 0.1 }, 1.1, 11],
  ])('%i replicas, %j and a reading of %d make %i', (size, goal, value, expected) => {
    expect(new Workload(size, { behavior: AT_ONCE, signals: [metric(goal)] }).sees(value)).toBe(expected);
  });

  test('100 replicas, 15 of them new, with 200% a period and 500 wanted make 255', () => {
    const workload = new Workload(85, {
      behavior: { up: { policies: [{ percent: 200, period: '1m' }] } },
      signals: [EACH],
    });
    expect([workload.sees(100), workload.after(15 * SECOND).sees(500), workload.after(MINUTE).sees(500)]).toEqual([
      100, 255, 500,
    ]);
  });

  test('2 nodes at 250% against 70% need 6 more', () => {
    expect(toCarry((2 * 250) / 70, { size: 2, observed: 2, tolerance: 0.1 })).toBe(8);
  });
});

test('a level above its target never lowers a size that has not been reached yet', () => {
  const [signal] = cluster({}, { workloads: [{ name: 'web', target, max: 9, signals: [metric({ value: 10 })] }] })
    .workloads[0].signals;
  const [{ wants }] = collectRecommendations([signal], {
    readings: [{ source: toSource(signal), value: 12 }],
    extent: { size: 10, observed: 5, tolerance: 0.1 },
    now: NOW,
  });
  expect(wants).toBe(10);
});

test.each([
  ['the highest wins', [3, 8], 8],
  ['a failure causes no scale-down', [1, 'refused'], 5],
  ['nor does a lack of data', [1, null], 5],
  ["a failure blocks no other's scale-up", ['refused', 8], 8],
  ['the maximum holds', [3, 80], 20],
  ['and the minimum', [0, 0], 2],
])('%s', (_name, values, expected) => {
  const signals = [EACH, metric({ averageValue: 1 }, 'other')];
  expect(new Workload(5, { min: 2, max: 20, behavior: AT_ONCE, signals }).sees(...values)).toBe(expected);
});

test('a scale-down follows the highest recommendation of its window, also one that was never stored', () => {
  const workload = new Workload(20, { signals: [EACH] });
  expect([10, 10, 4, 4, 4, 4, 4, 4].map((value) => workload.after(MINUTE).sees(value))).toEqual([
    20, 20, 20, 20, 20, 10, 10, 4,
  ]);
});

test.each([
  [{ select: 'max' }, [16, 12, 8]],
  [{ select: 'min' }, [18, 16, 14]],
  [{ select: 'disabled' }, [20, 20, 20]],
])('rate policies with %j', (select, expected) => {
  const policies = [
    { replicas: 4, period: '1m' },
    { percent: 10, period: '1m' },
  ];
  const workload = new Workload(20, {
    behavior: { down: { stabilization: '0s', policies, ...select } },
    signals: [EACH],
  });
  expect(expected.map(() => workload.after(MINUTE).sees(0))).toEqual(expected);
});

test.each([
  ['a floor', { signals: [{ window: { ...NOON, min: 9 } }], min: 1 }, [9, 1]],
  [
    'a ceiling, below the minimum and in spite of a signal',
    { signals: [EACH, { window: { ...NOON, max: 0 } }], min: 1 },
    [0, 7],
  ],
  ['a ceiling alone', { signals: [{ window: { ...NOON, max: 0 } }] }, [0, 5]],
  ['a pin', { signals: [EACH, { window: { ...NOON, max: 0 } }], pin: 2 }, [2, 2]],
])('during a window and after it, with %s', (_name, settings, expected) => {
  const workload = new Workload(5, settings);
  workload.sees(7);
  expect([workload.after(MINUTE).sees(7), workload.after(HOUR).sees(7)]).toEqual(expected);
});

test('a workload wakes to its size when its source has no data without it, and then follows the source', () => {
  const workload = new Workload(6, {
    behavior: AT_ONCE,
    signals: [metric({ value: 10 }), { window: { ...NOON, max: 0 } }],
  });
  expect([workload.sees(10), workload.after(HOUR).sees(null), workload.sees(5), workload.sees(null)]).toEqual([
    0, 6, 3, 3,
  ]);
});

test('a floor alone takes no workload to zero', () => {
  expect(new Workload(6, { signals: [{ window: { ...NOON, min: 9 } }] }).after(HOUR).sees()).toBe(1);
});

test("a rate policy counts from an existing HPA's own minimum", () => {
  const { config } = new Workload(5, {
    hpa: { existing: 'theirs' },
    signals: [EACH],
    behavior: { up: { policies: [{ replicas: 4, period: '1m' }] } },
  });
  const hpas = [{ namespace: 'shop', name: 'theirs', target, min: 5, max: 50 }];
  const readings = [{ source: toSource(config.workloads[0].signals[0]), value: 20 }];
  const [{ write }] = planWorkloads(
    { targets: [{ name: 'web', scale: { desired: 5, observed: 5 } }], hpas, readings },
    config,
    NOW,
  );
  expect(write.intent.floor).toBe(9);
});

test('the stored history gives what a full one would, or errs towards staying, and is bounded', () => {
  const cases = fc.record({
    up: fc.nat(10),
    down: fc.nat(60),
    values: fc.array(fc.nat(60), { minLength: 1, maxLength: 80, size: 'max' }),
    sorted: fc.boolean(),
  });
  fc.assert(
    fc.property(cases, ({ up, down, values, sorted }) => {
      const behavior = { tolerance: 0, up: { stabilization: `${up}m` }, down: { stabilization: `${down}m` } };
      const workload = new Workload(30, { behavior, signals: [EACH] });
      const all = [30];
      for (const value of sorted ? values.toSorted((a, b) => b - a) : values) {
        all.push(value);
        const exact = Math.min(
          Math.max(workload.size, Math.min(...all.slice(-up - 1))),
          Math.max(...all.slice(-down - 1)),
        );
        const size = workload.after(MINUTE).sees(value);
        expect(size).toBeGreaterThanOrEqual(exact);
        if (down <= 20) expect(size).toBe(exact);
        expect(workload.state.length).toBeLessThan(2000);
      }
    }),
    { ...SEED, numRuns: 60 },
  );
});

test("another's HPA goes back to its owner's latest minimum, and is given up after two reverts", () => {
  const hpa = { name: 'theirs', min: 2, max: 8 };
  const raised = applyFloor(hpa, 20, 'us');
  const once = applyFloor({ ...raised, min: 3 }, 5, 'us');
  const twice = applyFloor({ ...once, min: 3 }, 5, 'us');
  expect([raised, once, twice, applyFloor(twice, 5, 'us')].map(({ min }) => min)).toEqual([8, 5, 3, 3]);
  expect([applyFloor(raised, 0, 'us'), applyFloor(once, 0, 'us')]).toEqual([hpa, { ...hpa, min: 3 }]);
  expect(() => applyFloor(raised, 0, 'them')).toThrow('the deployment us has raised');
});

test.each([
  [{ signals: [{ window: { ...NOON, timeZone: 'Europe/Berlln', min: 1 } }] }, 'timeZone must be a time zone'],
  [{ signals: [{ window: { ...NOON, start: '0 0 30 2 *', min: 1 } }] }, 'start must be a cron expression'],
  [{ signals: [{ reserved: { cpu: 80 } }] }, 'applies only to a pool'],
  [
    { signals: [{ ...EACH, alarm: { name: 'a', min: 1 } }] },
    'needs exactly one of reserved, queue, metric, alarm and window',
  ],
  [
    { signals: [{ metric: { prometheus: { url: 'http://me:secret@host', query: 'up' }, value: 1 } }] },
    'with no password',
  ],
  [{ hpa: { cpu: 50 }, min: 0 }, 'an HPA keeps at least one replica'],
  [{ hpa: { cpu: 50, existing: 'a' } }, 'needs either existing'],
  [{ max: undefined }, 'needs a max'],
])('the settings %j are refused', (settings, message) => {
  expect(() => new Workload(1, settings)).toThrow(message);
});

test('the example of each source on its page comes to what the page says', () => {
  const examples = [
    ...readFileSync('docs/signals.md', 'utf8').matchAll(
      /```yaml\n(- (?!reserved).*?)# (?:at (\S+)|reads (\S+) with (\d+)): (\d+)\n```/gs,
    ),
  ];
  expect(examples.length).toBe(5);
  for (const [, yaml, time, value, size = '1', expected] of examples) {
    const text = `version: 1\nclusters:\n- name: a\n  pools:\n  - name: a\n    nodeGroup: a\n    signals:\n${yaml.replace(/^/gm, '    ')}`;
    const [signal] = parseConfig(text, 'the example').clusters[0].pools[0].signals;
    const extent = { size: Number(size), observed: Number(size), tolerance: 0.1 };
    const [{ wants, floor }] = collectRecommendations([signal], {
      readings: [{ source: toSource(signal), value: Number(value) }],
      extent,
      now: Date.parse(time),
    });
    expect(wants ?? floor).toBe(Number(expected));
  }
});
