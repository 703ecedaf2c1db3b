import { build } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { planHub } from '../../../infra/blueprint/hub.ts';
import { planMember } from '../../../infra/blueprint/member.ts';
import { FUNCTION_BUNDLES } from '../../../infra/bundle.ts';
import { parseConfig } from '../../../lib/config/load.ts';
import { toSite } from '../../sandbox/aws/iam/roles.ts';
import { EVERYTHING, fullConfig, HUB, MEMBER, MEMBER_ROLE, manyClusters } from '../../sandbox/stacks/configs.ts';

const parsed = (config: object) =>
  parseConfig(JSON.stringify({ version: 1, mode: 'enforce', clusters: [{ name: 'prod' }], ...config }), 'test');
const hub = (config: object = {}, options = {}) => planHub(parsed(config), options, toSite());
const member = (config: object, place = MEMBER) => planMember(parsed(config), { hub: HUB }, toSite(place));
const actionsOf = ({ statements, managed = [] }) =>
  [...new Set([...statements, ...managed.flat()].flatMap(({ Action }) => Action))].sort();
const isWrite = (action: string) => /^(ec2|autoscaling):(?!Describe)/.test(action);
const withCluster = (settings: object) => ({ clusters: [{ name: 'prod', ...settings }] });
const EXISTING = `arn:aws:sqs:${HUB.region}:${HUB.account}:nth`;

describe('names', () => {
  const allNames = ({ queues, functions, rules, timers, roles, bus }) =>
    [...Object.values(queues), ...Object.values(functions), ...rules, ...timers, roles.controller, bus, bus.policy].map(
      ({ name, id }) => name ?? id,
    );

  test('two stages share none', () => {
    const [dev, prod] = ['dev', 'prod'].map((stage) => allNames(hub({ ...fullConfig('acme'), queues: {} }, { stage })));
    expect(dev.filter((name) => prod.includes(name))).toEqual([]);
  });

  test("the longest stay within AWS's limit", () => {
    const [config, stage] = [{ ...fullConfig('a'.repeat(32)), queues: {} }, 's'.repeat(16)];
    const longest = { ...HUB, region: 'ap-southeast-1' };
    const { forwarding } = planMember(parsed(config), { hub: HUB, stage }, toSite(MEMBER));
    const names = [
      ...allNames(planHub(parsed(config), { stage }, toSite(longest))),
      ...forwarding.rules.map(({ name }) => name),
    ];
    expect(names.filter((name) => name.length > 64)).toEqual([]);
  });

  test('a parameter wins over the file, and the file over the default', () => {
    const { queues } = hub({ queues: { interruption: 'a', work: 'b' } }, { interruptionQueue: 'c' });
    expect([queues.interruption.name, queues.work.name, queues.deadLetter.name]).toEqual([
      'c',
      'b',
      'poolkeeper-dev-dead-letters',
    ]);
  });
});

test.each([
  [{}, { workQueue: 'a b' }, 'workQueue cannot be "a b": it must be up to 80 letters'],
  [{}, { deadLetterQueue: 'a.fifo' }, 'FIFO'],
  [{}, { interruptionQueue: '' }, 'interruptionQueue cannot be ""'],
  [{}, { workQueue: EXISTING }, 'workQueue cannot be'],
  [{}, { stage: 'feature/x' }, 'stage cannot be "feature/x": it must be up to 16'],
  [{ queues: { work: 'nth' } }, { interruptionQueue: EXISTING }, 'three names'],
  [{ mode: 'observe' }, { interruptionQueue: EXISTING }, 'cannot be adopted while a cluster is in observe mode'],
  [
    { queues: { interruption: EXISTING }, clusters: [{ name: 'a' }, { selector: { a: 'b' }, mode: 'observe' }] },
    {},
    '([a=b])',
  ],
  [{}, { interruptionQueue: EXISTING.replace(HUB.region, 'eu-west-1') }, 'only queues of its own region'],
  [withCluster({ mode: 'observe', provision: { terminateHooks: ['g'] } }), {}, 'it is in observe mode'],
  [withCluster({ interruptions: false, provision: { launchHooks: ['g'] } }), {}, 'its interruptions are off'],
  [
    withCluster({ interruptions: { policies: { terminateHook: 'ignore' } }, provision: { terminateHooks: ['g'] } }),
    {},
    'ignores them',
  ],
  [
    withCluster({ interruptions: { lifecycleHooks: ['mine'] }, provision: { launchHooks: ['g'] } }),
    {},
    'do not match "poolkeeper-dev-launch"',
  ],
  [{ clusters: [{ name: 'a' }, { name: 'a', region: HUB.region }] }, {}, 'a and us-east-1/a are one cluster'],
  [{ queues: { work: 'a', deadLetter: 'a' } }, {}, 'a different name each'],
  [
    {
      clusters: Array.from({ length: 1500 }, (_, n) => ({
        name: 'a',
        roleArn: `arn:aws:iam::${100000000000 + n}:role/member-${n}`,
      })),
    },
    {},
    'do not fit on one IAM role',
  ],
  [{ clusters: [{ selector: { a: 'b' }, provision: {} }] }, {}, "needs the cluster's name"],
])('refuses what would do harm (case %#)', (config, options, cause) => {
  expect(() => hub(config, options)).toThrow(cause);
});

test('an adopted queue is read, and gets no rule and no policy of ours', () => {
  const { queues, rules, roles } = hub({}, { interruptionQueue: EXISTING });
  expect([queues.interruption, rules]).toEqual([{ adopted: EXISTING }, []]);
  expect(roles.controller.statements.find(({ Action }) => Action.includes('sqs:ReceiveMessage')).Resource).toContain(
    EXISTING,
  );
});

describe('permissions', () => {
  const IAM_PREFIXES = { eventbridge: 'events', 'arc-zonal-shift': 'arc-zonal-shift' };
  test('cover every AWS action in the bundles, and hold none that is not there', async () => {
    const { metafile } = await build({ ...FUNCTION_BUNDLES, write: false, metafile: true });
    const calledBy = (name: string) =>
      Object.entries(metafile.outputs[`dist/functions/${name}/index.mjs`].inputs).flatMap(
        ([path, { bytesInOutput }]) => {
          const [, service, action] =
            /@aws-sdk\/client-([\w-]+)\/dist-es\/commands\/(\w+)Command\.js$/.exec(path) ?? [];
          // A batch needs the same right as one message.
          const right = action?.replace(/Batch$/, '');
          return right && bytesInOutput > 0 ? `${IAM_PREFIXES[service] ?? service.replace('-', '')}:${right}` : [];
        },
      );
    const { controller, scheduler } = hub({ ...fullConfig('acme'), deployment: {} }).roles;
    // Lambda makes the first five on a function's behalf, EC2 the next three, and the credential provider the ninth.
    const indirect = [
      'logs:CreateLogStream',
      'logs:PutLogEvents',
      'sqs:DeleteMessage',
      'sqs:GetQueueAttributes',
      'sqs:ReceiveMessage',
      'ec2:RunInstances',
      'iam:PassRole',
      'ssm:GetParameters',
      'sts:AssumeRole',
      // Signed without an SDK client.
      'aps:QueryMetrics',
    ];

    const called = new Set([...['interruption', 'reconcile', 'replay'].flatMap(calledBy), ...indirect]);
    expect(actionsOf(controller)).toEqual([...called].sort());
    expect(actionsOf(scheduler)).toEqual(['logs:CreateLogStream', 'logs:PutLogEvents', 'sqs:SendMessage']);
    const [memberRole] = member({
      clusters: [{ ...EVERYTHING, selector: { a: 'b' }, region: MEMBER.region, roleArn: MEMBER_ROLE }],
    }).roles;
    expect(actionsOf(memberRole)).toEqual(
      [...called].filter((action) => !/^(sqs:(?!GetQueue)|logs:|sts:|sns:|events:)/.test(action)).sort(),
    );
  });

  const HOOKS = ['autoscaling:CompleteLifecycleAction', 'autoscaling:RecordLifecycleActionHeartbeat'];
  test.each([
    [{ mode: 'observe' }, []],
    [{ mode: 'observe', scaling: true }, []],
    [{ interruptions: false }, []],
    [
      { interruptions: false, scaling: true, retirement: false },
      [
        ...[
          'LaunchInstances',
          'ResumeProcesses',
          'SetDesiredCapacity',
          'SetInstanceProtection',
          'SuspendProcesses',
          'TerminateInstanceInAutoScalingGroup',
        ].map((name) => `autoscaling:${name}`),
        'ec2:CreateFleet',
      ],
    ],
    [{ roleArn: MEMBER_ROLE }, []],
    [{ interruptions: { policies: { spot: 'cordon', capacityReservation: 'notify' } } }, HOOKS],
    [
      { interruptions: { lifecycleHooks: [] } },
      ['autoscaling:DetachInstances', 'ec2:CreateTags', 'ec2:DeleteTags', 'ec2:TerminateInstances'],
    ],
  ])('the settings %j may write with %j', (settings, expected) => {
    expect(actionsOf(hub(withCluster(settings)).roles.controller).filter(isWrite)).toEqual(expected);
  });

  test("every write is limited to an enforcing cluster's tag, to a named group or to AWS's own calls", () => {
    const clusters = [
      { name: 'prod', scaling: { discover: true }, pools: [{ name: 'a', autoScalingGroup: 'listed' }] },
      { name: 'watched', mode: 'observe', scaling: { discover: true } },
    ];
    const writes = hub({ clusters }).roles.controller.statements.filter(({ Action }) => Action.some(isWrite));
    const allowed = writes.filter(({ Effect }) => Effect === 'Allow');
    expect(allowed.map(({ Condition, Resource }) => Condition ?? Resource)).toEqual([
      { StringEquals: { 'aws:ResourceTag/eks:cluster-name': ['prod'] } },
      { StringEquals: { 'aws:ResourceTag/aws:eks:cluster-name': ['prod'] } },
      { Null: { 'aws:ResourceTag/kubernetes.io/cluster/prod': 'false' } },
      { Null: { 'aws:ResourceTag/k8s.io/cluster-autoscaler/prod': 'false' } },
      [expect.stringMatching(/autoScalingGroupName\/listed$/)],
      { Bool: { 'aws:ViaAWSService': 'true' } },
    ]);
  });

  test('stay exact for fifty clusters with hooked groups, in policies that IAM takes', () => {
    const { roles, warnings } = hub({ clusters: manyClusters(50) });
    const { statements, managed } = roles.controller;
    expect([warnings, managed.length < 10]).toEqual([[], true]);
    for (const policy of managed)
      expect(JSON.stringify({ Version: '2012-10-17', Statement: policy }).length).toBeLessThanOrEqual(6144);
    expect(JSON.stringify([statements, managed])).toMatch(
      /kubernetes.io\/cluster\/payments-49.*Name\/payments-49-spot/,
    );
  });

  test('are shared out over policies alike, however a tool spells what it fills in later', () => {
    const placeholder = (name: string) => `\${${name}}`;
    const sites = [
      { partition: placeholder('AWS::Partition'), account: placeholder('AWS::AccountId') },
      { partition: placeholder('Token[AWS.Partition.9]') },
      { partition: placeholder('Token[AWS.Partition.10]'), account: placeholder('Token[AWS.AccountId.11]') },
    ];
    for (let count = 1; count <= 50; count += 1) {
      const config = parsed({ clusters: manyClusters(count) });
      const [first, ...others] = sites.map((each) =>
        planHub(config, {}, { ...toSite(), ...each }).roles.controller.managed.map(({ length }) => length),
      );
      expect(others).toEqual([first, first]);
    }
  });

  test("fit IAM's limit for a thousand clusters, with a warning, and still need a cluster's tag", () => {
    const clusters = Array.from({ length: 1000 }, (_, n) => ({
      name: `cluster-${n}`,
      ...(n % 2 && { roleArn: `arn:aws:iam::${100000000000 + n}:role/member` }),
    }));
    const { roles, warnings } = hub({ clusters });
    expect(JSON.stringify(roles.controller.statements).length).toBeLessThan(10_240);
    expect(roles.controller.statements.filter(({ Action, Condition }) => Action.some(isWrite) && !Condition)).toEqual(
      [],
    );
    expect(warnings).toEqual([expect.stringContaining('eks:cluster-name')]);
  });
});

describe('a member', () => {
  const controller = `arn:aws:iam::${HUB.account}:role/poolkeeper-dev-${HUB.region}`;
  const provision = { accessEntry: true };

  test("trusts only the hub's role, and forwards to the hub's bus, which admits it", () => {
    const config = withCluster({ region: MEMBER.region, roleArn: MEMBER_ROLE, provision });
    const [{ roles, forwarding, provisioned }, { bus, rules, provisioned: atHub }] = [member(config), hub(config)];

    expect(roles).toMatchObject([
      { name: 'member', path: '/team/', trust: { Condition: { ArnEquals: { 'aws:PrincipalArn': [controller] } } } },
    ]);
    expect(bus.policy.statement).toMatchObject({
      Resource: [forwarding.busArn],
      Principal: { AWS: [`arn:aws:iam::${MEMBER.account}:root`] },
    });
    expect(forwarding.rules.map(({ pattern }) => pattern)).toEqual(
      rules.filter((rule) => rule.bus).map(({ pattern }) => pattern),
    );
    expect([provisioned[0].Properties.PrincipalArn, atHub]).toEqual([MEMBER_ROLE, []]);
  });

  test('that shares its role with another region is refused', () => {
    const config = {
      clusters: ['eu-west-1', 'us-west-2'].map((region) => ({ name: 'prod', region, roleArn: MEMBER_ROLE })),
    };
    expect(() => member(config)).toThrow('Give each region a role of its own');
  });

  test("in another region of the hub's account needs no role", () => {
    const { roles, provisioned } = member(withCluster({ region: MEMBER.region, provision }), {
      ...HUB,
      region: MEMBER.region,
    });
    expect([roles, provisioned[0].Properties.PrincipalArn]).toEqual([[], controller]);
  });

  test('where no cluster is, is refused', () => {
    expect(() => member({})).toThrow('No cluster of the configuration needs a member stack in 111122223333/eu-west-1');
  });
});
