import { ACCOUNT, REGION } from '../aws/moto.ts';

export const MEMBER = { account: '111122223333', region: 'eu-west-1' };
export const HUB = { account: ACCOUNT, region: REGION };
export const MEMBER_ROLE = `arn:aws:iam::${MEMBER.account}:role/team/member`;

/** A cluster's settings that need every right. */
export const EVERYTHING = {
  scaling: { discover: true },
  orphans: { delete: true },
  pools: [
    {
      name: 'rolled',
      nodeGroup: 'rolled',
      roll: true,
      signals: [
        { queue: { name: 'jobs', messagesPerReplica: 5 } },
        { alarm: { name: 'busy', min: 3 } },
        { metric: { cloudWatch: { namespace: 'Shop', name: 'Orders' }, averageValue: 5, forecast: {} } },
        ...[{ bearerToken: { secret: 'token' } }, { bearerToken: { parameter: '/token' } }, { sigv4: true }].map(
          (auth) => ({
            metric: {
              prometheus: { url: 'https://prometheus.invalid/workspaces/ws-1', query: 'up', ...auth },
              value: 1,
            },
          }),
        ),
      ],
    },
    { name: 'flexible', autoScalingGroup: 'flexible', instanceTypes: ['m6i.*'], nodeRole: 'node' },
  ],
};

/** A configuration that uses everything a deployment offers. */
export const fullConfig = (name: string) => ({
  version: 1,
  name,
  mode: 'enforce',
  queues: { interruption: 'file-interruptions', work: 'file-work' },
  deployment: {
    logRetentionDays: 90,
    alarmTopicArns: [`arn:aws:sns:${REGION}:${ACCOUNT}:pager`],
    vpc: { subnetIds: ['subnet-0123456789abcdef0'], securityGroupIds: ['sg-0123456789abcdef0'] },
    operatorRoleArns: [`arn:aws:iam::${ACCOUNT}:role/operator`],
  },
  notifications: [
    { slack: { secret: 'slack' } },
    { sns: `arn:aws:sns:${REGION}:${ACCOUNT}:pools` },
    { eventBridge: 'default' },
  ],
  decommissionEvents: { accounts: [ACCOUNT] },
  clusters: [
    {
      name: 'prod',
      ...EVERYTHING,
      provision: { accessEntry: true, terminateHooks: ['general'], launchHooks: ['general'] },
    },
    {
      name: 'prod',
      region: MEMBER.region,
      roleArn: MEMBER_ROLE,
      provision: { accessEntry: true, terminateHooks: ['far'] },
    },
    { selector: { team: 'data' }, mode: 'observe' },
  ],
});

export const manyClusters = (length: number) =>
  Array.from({ length }, (_, n) => ({
    name: `payments-${n}`,
    provision: { terminateHooks: [`payments-${n}-general`, `payments-${n}-spot`] },
  }));

/** What HCL would take for its own syntax, were it not escaped. */
export const ODD_TEXT = `\${var.stage} $\${a} $$\${b} %{if c} %%{d} "e" \\n é 😀 # $`;
