import type { Failure } from '../../cluster/formats/launches.ts';
import type { NodePool } from '../../cluster/node-pool.ts';
import { DAY, formatTime } from '../../primitives/time.ts';
import { type Finding, pass, toSuspendCommand, warn } from './check.ts';

/** A refusal stays in a pool's state after its cause is mended. */
const REFUSAL_TOLD_FOR = DAY;

/** What keeps pools from launching in the zone, and of the type, that a plan chooses. */
export function judgeLaunches(pools: NodePool[], now: number): Finding[] {
  const findings = pools.flatMap((pool) => [...judgeRefusals(pool, now), ...judgeFlexibility(pool)]);
  return findings.length > 0 ? findings : [pass('none has been refused in the last day')];
}

function judgeRefusals({ name, scaling }: NodePool, now: number): Finding[] {
  const judge = (refusal: Failure | undefined, outcome: string, action: string): Finding[] =>
    refusal && now < refusal.failedAt + REFUSAL_TOLD_FOR
      ? [
          warn(
            `${name} ${outcome} at ${formatTime(refusal.failedAt)}: ${refusal.cause}`,
            findFix(refusal.cause, action),
          ),
        ]
      : [];
  const { directRefusal, fleetRefusal } = scaling?.state ?? {};
  return [
    ...judge(directRefusal, 'fell back on setting its size, which picks no zone,', 'autoscaling:LaunchInstances'),
    ...judge(fleetRefusal, 'fell back on its own type', 'ec2:CreateFleet'),
  ];
}

function findFix(cause: string, called: string): string {
  if (!/not authorized|AccessDenied|Unauthorized/i.test(cause)) return 'See to the cause that AWS gives.';
  const action = /\b(?:autoscaling|ec2|iam):[A-Z]\w+/.exec(cause.split('perform:').at(-1) ?? '')?.[0] ?? called;
  return action === 'iam:PassRole'
    ? 'Allow iam:PassRole: set nodeRole to the role of its nodes, and deploy again.'
    : `Allow ${action}. Deploying again gives that right to the functions.`;
}

function judgeFlexibility({ name, config, group, nodes, scaling }: NodePool): Finding[] {
  if (!config?.instanceTypes || !group || !scaling) return [];
  const { inflexible, flexibleTypes } = scaling.launch;
  if (inflexible) {
    // With types in hand, it is a call that has failed.
    const fix = flexibleTypes
      ? findFix(inflexible, 'ec2:DescribeInstanceTypeOfferings')
      : 'Change that, or take instanceTypes away.';
    return [warn(`${name} gets none of its instanceTypes: ${inflexible}`, fix)];
  }
  const mayHaveRole = nodes.length === 0 || nodes.some(({ instance }) => instance?.profile);
  const roleless = warn(
    `${name} has no nodeRole, so iam:PassRole is granted for any role with a name that is usual for nodes, and for no other`,
    "Set it to the role in its launch template's instance profile, and deploy again.",
  );
  const rebalancing = warn(
    `${name} evens out its zones by itself, which replaces nodes of any type with the group's own`,
    `Run: ${toSuspendCommand(group)}`,
  );
  return [
    ...(config.nodeRole === undefined && mayHaveRole ? [roleless] : []),
    ...(group.rebalancesZones ? [rebalancing] : []),
  ];
}
