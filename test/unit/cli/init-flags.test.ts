import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { COUNTERPARTS, readAutoscalerFlags } from '../../../lib/cli/init/autoscaler-flags.ts';
import { buildEntry } from '../../../lib/cli/init/entry.ts';
import { readHandlerFlags } from '../../../lib/cli/init/handler-flags.ts';
import { renderFindings } from '../../../lib/cli/init/report.ts';
import { buildStarterConfig } from '../../../lib/cli/init/starter.ts';
import { parseConfig } from '../../../lib/config/load.ts';
import { group } from '../builders.ts';

const ENABLED = 'k8s.io/cluster-autoscaler/enabled';
const DISCOVERY = `--node-group-auto-discovery=asg:tag=${ENABLED},k8s.io/cluster-autoscaler/prod`;
const tags = { 'kubernetes.io/cluster/prod': 'owned', [ENABLED]: 'true', 'k8s.io/cluster-autoscaler/prod': 'owned' };
const GROUPS = [
  group(null, { name: 'eks-spot-1.20', nodeGroup: 'spot-20270104093012', tags }),
  group(null, { name: 'general', tags }),
  group(null, { name: 'fixed', tags: { 'kubernetes.io/cluster/prod': 'owned', team: 'ci' } }),
];
const install = (args: string[], env = {}, command: string[] = []) => ({
  name: 'kube-system/it',
  command,
  args,
  variables: new Map<string, string>(Object.entries(env)),
  isPartial: false,
});

/** The cluster's entry as it is written, which has to be valid once it enforces too. */
function write(found: object) {
  const empty = {
    name: 'prod',
    access: undefined,
    groups: GROUPS,
    hooks: [],
    autoscalers: [],
    handlers: [],
    notes: [],
  };
  const entry = buildEntry({ ...empty, ...found });
  const text = buildStarterConfig([entry], 'eu-west-1', 'schema.json');
  expect(parseConfig(text.replace('\nmode: observe', '\nmode: enforce'), 'init').clusters[0].mode).toBe('enforce');
  const listed = entry.notCarried.map(({ setting, why }) => `${setting}: ${why}`).join('\n');
  return { ...parse(text).clusters[0], listed, printed: text + JSON.stringify(entry) + renderFindings(entry) };
}

describe('Cluster Autoscaler', () => {
  const toAutoscaler = (args: string[], text?: string) => ({
    name: 'kube-system/it',
    flags: readAutoscalerFlags(install(args)),
    priorities: text === undefined ? undefined : { text },
  });
  const translate = (line: string, text?: string, groups = GROUPS) =>
    write({ groups, autoscalers: [toAutoscaler(line.split(' '), text)] });

  test.for([
    [['./cluster-autoscaler', '--scan-interval=20s'], []],
    [[], ['--scan-interval', '20s']],
    [[], ['--namespace', 'cluster-autoscaler', '-scan-interval', '20s']],
    [['/run'], ['--scan-interval=5s', 'stray', '-v', '4', '--scan_interval=20s', '--', '--scan-interval=9s']],
    [
      ['/tini', '--'],
      ['/cluster-autoscaler', '--logtostderr', '--scan-interval=20s'],
    ],
    [
      ['/bin/sh', '-ec'],
      ['ls --scan-interval=9s\nexec /cluster-autoscaler \\\n --scan-interval="$EVERY" | tee --scan-interval=9s'],
    ],
    [['bash', '-c', './cluster-autoscaler "$@"', 'name'], ['--scan-interval=20s']],
    [['sh', '/start.sh'], ['--scan-interval=20s']],
  ])('is read from the command %j and the arguments %j', ([command, args]) => {
    expect(
      readAutoscalerFlags(install(args, { EVERY: '20s' }, command))
        .get('scan-interval')
        .values.at(-1),
    ).toBe('20s');
  });

  test.for([
    ['--v=4', { enabled: true, balance: false }, /--v: only its own process/],
    ['--balance-similar-node-groups false', { balance: true }],
    [
      '--skip-nodes-with-system-pods=F --scale-down-enabled=0',
      { scaleDown: { enabled: false, keepSystemPods: false } },
    ],
    [
      '--scale-down-unneeded-time=1.5h --scale-down-unready-time=.5m',
      { scaleDown: { after: '1h30m', unreadyAfter: '30s' } },
    ],
    ['--new-pod-scale-up-delay=1500000us --max-node-provision-time=20m0s', { newPodDelay: '2s', launchTimeout: '20m' }],
    [
      '--expendable-pods-priority-cutoff -100 --max-drain-parallelism=010',
      { expendableBelow: -100, scaleDown: { maxDrains: 8 } },
    ],
    ['--max-total-unready-percentage=33.3 --ok-total-unready-count=0x10', { brake: { share: 0.333, nodes: 16 } }],
    [
      '--cores-total=8:400 --memory-total=0:1500',
      { limits: { cpu: 400, memory: '1500Gi' } },
      /minimum of --cores-total/,
    ],
    ['--gpu-total=a100:0:8 --gpu-total=t4:0:4 --max-nodes-total=50', { limits: { gpu: 12, nodes: 50 } }, /every type/],
    ['--startup-taint=a/b --startup-taint c --ignore-taint=c', { startupTaints: ['a/b', 'c'] }],
    ['--expander=priority,least-waste', { expander: 'least-waste' }],
    ['--max-scale-down-parallelism=20 --max-empty-bulk-delete=5', { scaleDown: { maxNodes: 20 } }, /same key/],
    [
      '--initial-node-group-backoff-duration=1m --max-node-group-backoff-duration=2m',
      { backoff: { first: '1m', longest: '2m' } },
    ],
    ['--scan-interval=2s', { interval: '5s' }, /nearest that it can be, 5s/],
    ['--scale-down-unneeded-time=8760h', { scaleDown: { after: '720h' } }, /nearest/],
  ])('%s is carried over', ([line, scaling, cause = /^/]) => {
    expect(translate(line)).toMatchObject({ scaling, listed: expect.stringMatching(cause) });
  });

  test.for([
    ['--max-nodes-total=0', /no limit/],
    ['--scan-interval=10', /--scan-interval: its value is not a duration/],
    ['--scale-down-unneeded-time=-1s', /not a duration from 0s/],
    ['--scan-interval=$(EVERY)', /cannot read/],
    ['--scale-down-utilization-threshold=NaN', /not a number/],
    ['--cores-total=400', /not a minimum and a maximum/],
    ['--max-node-group-backoff-duration=2m', /backoff-duration: scaling.backoff.first must not be longer/],
    ['--startup-taint=a=b', /--startup-taint: scaling.startupTaints must be/],
    ['--expander=random', /--expander: .* by price/],
    ['--expander=most-pods,priority', /not the first/],
    ['--new-in-2030 value', /--new-in-2030: there is no counterpart/],
  ])('%s is only listed', ([line, cause]) => {
    const { scaling, listed } = translate(line);
    expect([scaling, listed]).toEqual([{ enabled: true, balance: false }, expect.stringMatching(cause)]);
  });

  test.for([
    [DISCOVERY, true, [{ scaling: false }, {}, {}]],
    ['--node-group-auto-discovery=asg:tag=team=ci', undefined, [{}, { scaling: false }, { scaling: false }]],
    ['--nodes=1:9:fixed --nodes 9:1:general --nodes=0:1:gone', undefined, [{ min: 1, max: 9 }, {}, { scaling: false }]],
  ])('with %s, the same groups are sized', ([line, discover, expected]) => {
    const { scaling, pools } = translate(line);
    expect(scaling.discover).toBe(discover);
    expect(pools.map(({ scaling, min, max }) => ({ scaling, min, max }))).toEqual(expected);
  });

  test('a second one gives only its groups', () => {
    const lines = [[DISCOVERY], ['--nodes=1:2:fixed', '--scan-interval=30s']];
    const { scaling, pools, listed } = write({ autoscalers: lines.map((args) => toAutoscaler(args)) });
    expect([scaling.interval, pools[0].max, listed]).toEqual([undefined, 2, expect.stringContaining('a second')]);
  });

  test.for([
    ['10: [".*"]\n50: [spot]\n20:\n', [10, 50]],
    ['50:\n  - 1.20', [undefined, 50]],
    ['0: [spot]', [-1, 0]],
    ["5: ['(?i)\\AGENERAL\\z']\n7: ['(?P<kind>[[:alpha:]]+)-\\Q1.2\\E\\d$']", [5, 7]],
    ["5: ['*general', '(?=g)general', '\\pL', '(e)n\\1', spot]", [undefined, 5], /(no regular expression.*){4}/s],
    ['5: [^spot]', [undefined, undefined], /"\^spot": it matches no group/],
    ['high: [spot]', [undefined, undefined], /not a mapping/],
    ['['.repeat(30_000), [undefined, undefined], /not a mapping/],
  ])('the priorities of case %#', ([text, priorities, cause = /^/]) => {
    const { pools, listed } = translate(DISCOVERY, text);
    expect([pools.slice(1).map(({ priority }) => priority), listed]).toEqual([
      priorities,
      expect.stringMatching(cause),
    ]);
  });

  test('expressions that would never end are given up, and others count', () => {
    const groups = [group(null, { name: `${'a'.repeat(60)}-x`, tags })];
    const { pools, listed } = translate(DISCOVERY, `1: [x]\n9: ${JSON.stringify(Array(500).fill('^(a+)+$'))}`, groups);
    expect([pools[0].priority, listed]).toEqual([1, expect.stringMatching(/takes too long.*too many before it/s)]);
  });

  test("blue and green have green's priority, and no bounds that would hold for their sum", () => {
    const [blue, green] = ['web-20270104093012', 'web-20270301120000'];
    const groups = [green, blue].map((name) => group(null, { name, tags }));
    const { pools, listed } = translate(`--nodes=1:5:${blue} --nodes=1:5:${green}`, `9: [${blue}]\n3: [web]`, groups);
    expect(pools).toEqual([{ name: 'web', autoScalingGroup: 'web-*', priority: 3 }]);
    expect(listed).toMatch(/their sum.*newest group/s);
  });

  test('no flag, whatever its value, makes the file invalid or steers a terminal', () => {
    const others = ['nodes', 'expander', 'startup-taint', 'gpu-total', 'cores-total', 'max-nodes-total', 'x\ny'];
    const name = fc.constantFrom(...COUNTERPARTS.map(([flag]) => flag), ...others);
    const piece = fc.constantFrom(...'0 1 9 99999999 . - : e h s ms true general \n \x1b # " , \u00a0'.split(' '));
    const flag = fc.tuple(name, fc.array(piece, { maxLength: 5 })).map(([key, value]) => `--${key}=${value.join('')}`);
    fc.assert(
      fc.property(
        fc.array(flag),
        (args) =>
          void expect(write({ autoscalers: [toAutoscaler(args)] }).printed.replaceAll('\x1b[', '')).not.toContain(
            '\x1b',
          ),
      ),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('Node Termination Handler', () => {
  const QUEUE = { ENABLE_SQS_TERMINATION_DRAINING: 'true' };
  const toHandler = (env: object, args: string[] = []) => ({
    name: 'kube-system/it',
    flags: readHandlerFlags(install(args, env)),
  });
  const CORDON = {
    stateChange: 'cordon',
    capacityReservation: 'cordon',
    maintenance: 'cordon',
    terminateHook: 'cordon',
  };

  test.for([
    [
      { CORDON_ONLY: '', DRY_RUN: 'true', QUEUE_URL: 'https://sqs.invalid/1/q' },
      [],
      undefined,
      /DRY_RUN: .*QUEUE_URL: /s,
    ],
    [
      { ENABLE_SCHEDULED_EVENT_DRAINING: 'false', ENABLE_REBALANCE_MONITORING: 'true' },
      [],
      { policies: { maintenance: 'ignore', rebalance: 'cordon' } },
    ],
    [
      { ...QUEUE, ENABLE_SPOT_INTERRUPTION_DRAINING: 'false', ENABLE_REBALANCE_MONITORING: 'true' },
      [],
      undefined,
      /queue mode ignores/,
    ],
    [{ ...QUEUE, ENABLE_REBALANCE_DRAINING: 'True' }, [], { policies: { rebalance: 'drain' } }],
    [{ ...QUEUE, CORDON_ONLY: 'true' }, [], { policies: { spot: 'cordon', ...CORDON } }],
    [
      { CORDON_ONLY: 'false' },
      ['-cordon-only', '--enable-spot-interruption-draining=f'],
      { policies: { spot: 'ignore', ...CORDON } },
    ],
    [{}, ['--taint-node', 'false', '--cordon-only'], undefined],
    [{ CORDON_ONLY: '$(CORDON_ONLY)' }, [], undefined, /CORDON_ONLY: .*cannot read/],
    [{ NODE_TERMINATION_GRACE_PERIOD: '120', HEARTBEAT_UNTIL: '-1' }, [], undefined, /at its default/],
    [{ NODE_TERMINATION_GRACE_PERIOD: '0600' }, [], { hookDeadline: '10m', maintenanceLead: '10m' }],
    [QUEUE, ['-node-termination-grace-period', '600'], { hookDeadline: '10m' }, /as maintenanceLead/],
    [
      { ...QUEUE, NODE_TERMINATION_GRACE_PERIOD: '7200', HEARTBEAT_UNTIL: '172800' },
      [],
      { hookDeadline: '48h', maintenanceLead: '2h' },
    ],
    [{ NODE_TERMINATION_GRACE_PERIOD: '0' }, [], undefined, /not a number of seconds/],
  ])('with the variables %j and the arguments %j', ([env, args, expected, cause = /^/]) => {
    const { interruptions, listed } = write({ handlers: [toHandler(env, args)] });
    expect([interruptions, listed]).toEqual([expected, expect.stringMatching(cause)]);
  });

  test('in queue mode comes before one on each node', () => {
    const handlers = [toHandler({ CORDON_ONLY: 'true' }), toHandler({ ...QUEUE, HEARTBEAT_UNTIL: '90' })];
    expect(write({ handlers }).interruptions).toEqual({ hookDeadline: '1m30s' });
  });

  test('has no secret repeated', () => {
    const env = { WEBHOOK_URL: 'https://hooks.invalid/hush', AWS_SECRET_ACCESS_KEY: 'hush', CORDON_ONLY: 'hush' };
    const args = [
      '--webhook-headers',
      '{"a":"hush"}',
      '--webhook-template',
      '--hush',
      '-webhook-proxy=http://me:hush@proxy',
      '--new=hush',
    ];
    const { printed, listed } = write({ handlers: [toHandler(env, args)] });
    expect(listed).toMatch(/WEBHOOK_URL: .*--webhook-headers: .*--webhook-proxy: /s);
    expect(printed).not.toContain('hush');
  });
});
