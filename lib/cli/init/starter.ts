import { stringify } from 'yaml';
import { MAX_CONFIG_BYTES } from '../../config/load.ts';
import { groupBy, listDistinct } from '../../primitives/collections.ts';
import { isPattern } from '../../primitives/pattern.ts';
import { toPrintable } from '../../text/printable.ts';
import { type Entry, toSettings } from './entry.ts';
import { listHookableGroups } from './pools.ts';
import type { NotCarried } from './translation.ts';

const toFlow = (value: unknown): string => stringify(value, { collectionStyle: 'flow', lineWidth: 0 }).trim();
const toScalar = (text: string): string => toFlow([text]).slice(2, -2);

/** A first configuration, which changes nothing until someone edits it. */
export function buildStarterConfig(entries: Entry[], region: string, schemaPath: string): string {
  const render = (clusters: Entry[]): string => `# yaml-language-server: $schema=${toPrintable(schemaPath)}
version: 1

# observe decides and reports but changes nothing. Set enforce once the logs look right, then
# apply "poolkeeper rbac" again and redeploy.
mode: observe

# Queue names come from the stage unless they are set.
# queues: { interruption: acme-interruptions, work: acme-work, deadLetter: acme-dead-letters }

clusters:
${clusters.map((cluster) => renderCluster(cluster, region).join('\n')).join('\n\n')}
`;
  const whole = render(entries);
  if (Buffer.byteLength(whole) <= MAX_CONFIG_BYTES) return whole;
  const note = 'What was not carried over does not fit in this file. The output of init lists it.';
  return render(entries.map((entry) => ({ ...entry, notCarried: [], notes: [...entry.notes, note] })));
}

function renderCluster(entry: Entry, region: string): string[] {
  const { name, access, notes, notCarried } = entry;
  const lines = [
    `# Found in ${region}. Deployed anywhere else, Poolkeeper needs "region: ${region}" here.`,
    ...(access?.isOpenToLambda === false
      ? ['# Its endpoint is restricted, so the functions need deployment.vpc: { subnetIds, securityGroupIds }.']
      : []),
    ...notes.flatMap((note) => toComment(note)),
    ...renderProvision(entry),
    ...renderSettings(entry),
    ...renderPools(entry),
    ...[...groupBy(notCarried, ({ source }) => source)].flatMap(([source, own]) => [
      ...toComment(`Not carried over from ${source}:`),
      ...summarizeNotCarried(own).flatMap((line) => toComment(`- ${line}`, '  ')),
    ]),
  ];
  return [`  - name: ${toScalar(name)}`, ...lines.map((line) => `    ${line}`)];
}

function renderProvision({ access, pools, carried }: Entry): string[] {
  const ignoresHooks = carried.some(({ key, value }) => key.endsWith('.terminateHook') && value === 'ignore');
  const hookable = ignoresHooks ? [] : listHookableGroups(pools).map(toScalar);
  const byHand = access
    ? '  # This cluster takes no access entries. Map the functions\' role to the group "poolkeeper" in aws-auth.'
    : '  # Set this to true if the cluster takes access entries.';
  return [
    'provision:',
    access?.usesAccessEntries ? '  # Lets the functions in, as the Kubernetes group "poolkeeper".' : byHand,
    `  accessEntry: ${access?.usesAccessEntries ?? false}`,
    ...(hookable.length > 0
      ? [
          '  # With enforce, a hook makes a scale-in wait for the drain.',
          `  # terminateHooks: [${hookable.join(', ')}]`,
        ]
      : []),
    ...(!ignoresHooks && pools.some(({ key, pattern }) => key === 'autoScalingGroup' && isPattern(pattern))
      ? [
          '  # For a scale-in to wait for the drain, give groups with generated names a hook "poolkeeper-..." where they are made.',
        ]
      : []),
  ];
}

function renderSettings({ carried }: Entry): string[] {
  const render = (key: string, otherwise: string[], heading: string[] = []): string[] => {
    const own = carried.filter((each) => each.pool === undefined && each.key.startsWith(`${key}.`));
    if (!own[0]) return otherwise;
    const text = toSettings(own).toString({ lineWidth: 0 });
    return [...toComment(`From ${own[0].source}.`), ...heading, ...text.trimEnd().split('\n')];
  };
  return [
    ...render('interruptions', [
      '# interruptions:',
      '#   policies: { rebalance: notify }   # or ignore, cordon, drain, replace',
    ]),
    ...render(
      'scaling',
      ['# Sizes the pools below, but for those that an installed Cluster Autoscaler has.', '# scaling: true'],
      ['# Its groups stay its own until its Deployment is deleted.'],
    ),
  ];
}

function renderPools({ pools, carried }: Entry): string[] {
  const lines = pools.map(({ name, key, pattern }) => {
    const written = isPattern(pattern) ? JSON.stringify(pattern) : toScalar(pattern);
    const own = carried.filter(({ pool }) => pool === name).map((each) => `${each.key}: ${each.value}`);
    return `  - { ${[`name: ${toScalar(name)}`, `${key}: ${written}`, ...own].join(', ')} }`;
  });
  return lines.length > 0 ? ['pools:', ...lines] : [];
}

/** A line for each cause. */
function summarizeNotCarried(notCarried: NotCarried[]): string[] {
  return [...groupBy(notCarried, ({ why }) => why)].map(
    ([why, same]) => `${listDistinct(same.map(({ setting }) => setting)).join(', ')}: ${why}.`,
  );
}

/** Outside text cannot end the comment, since it has no line break left. */
function toComment(text: string, indent = ''): string[] {
  const lines = toPrintable(text).match(/\S.{0,105}(?= |$)|\S+/gu) ?? [];
  return lines.map((line, index) => `# ${index > 0 ? indent : ''}${line}`);
}
