import type { Aws } from '../../aws/account.ts';
import { matchInstanceTypes } from '../../aws/instance-types.ts';
import type { LaunchSpec } from '../../aws/launch-specs.ts';
import { evaluateMaxPods } from '../../aws/user-data/nodeadm.ts';
import { listOfferedZones } from '../../aws/zones.ts';
import type { Group } from '../../cluster/group.ts';
import type { InstanceType, Launch } from '../../cluster/launch.ts';
import { ANY_TYPE, canServePods } from '../../cluster/launch.ts';
import { listDevices } from '../../cluster/resources.ts';
import { compareBy } from '../../primitives/collections.ts';
import { toMessage } from '../../primitives/errors.ts';

/** What a group launches by itself. */
interface OwnLaunch {
  group: Group;
  spec: LaunchSpec;
  types: InstanceType[];
  capacityType: Launch['capacityType'];
}

/** The types that match and that can stand in for the group's own, or why there is none. */
export async function resolveFlexibleTypes(
  aws: Aws,
  patterns: string[],
  own: OwnLaunch,
): Promise<Pick<Launch, 'flexibleTypes' | 'inflexible'>> {
  const inflexible = explainInflexible(own);
  if (inflexible) return { inflexible };
  const { maxPodsExpression: expression, maxPods } = own.spec.kubelet;
  const findLimit = (type: InstanceType): number => (expression ? evaluateMaxPods(expression, type) : type.podLimit);
  const matching = (await matchInstanceTypes(aws, patterns))
    .filter((type) => own.types.every((each) => canStandIn(type, each)))
    .filter((type) => canServePods(type, maxPods ?? findLimit(type), own.types))
    .map((type) => ({ ...type, podLimit: findLimit(type) }))
    .sort(compareBy(({ name }) => name));
  if (matching.length === 0)
    return { inflexible: `no other type that matches has the architecture, accelerators and pod limit of its own` };

  try {
    const offered = await listOfferedZones(aws, patterns);
    const listZones = ({ name }: InstanceType): string[] =>
      own.group.zones.filter((zone) => offered.get(name)?.includes(zone));
    return { flexibleTypes: matching.map((type) => ({ ...type, zones: listZones(type) })) };
  } catch (error) {
    // None is launched, and those that run have not drifted for that.
    return { flexibleTypes: matching.map((type) => ({ ...type, zones: [] })), inflexible: toMessage(error) };
  }
}

function explainInflexible({ group, spec, types, capacityType }: OwnLaunch): string | undefined {
  const { recipe } = group;
  const causes = {
    'it belongs to a managed node group': group.nodeGroup,
    'it has a launch configuration, and not a launch template': recipe?.configuration,
    'it weighs its instances': group.weighting,
    'it mixes spot with on demand': capacityType === 'mixed',
    'it selects its types by attributes': types.some(({ name }) => name === ANY_TYPE),
    'its overrides have templates or images of their own': (recipe?.templates.length ?? 0) > 1 || recipe?.images,
    'it has a placement group': recipe?.placementGroup,
    'its template sets CPU options or asks for Elastic Fabric Adapters': spec.hasCpuOptions || spec.fabricAdapters,
  };
  return Object.entries(causes).find(([, holds]) => holds)?.[0];
}

/** The image fixes the architecture and the drivers. */
function canStandIn(type: InstanceType, own: InstanceType): boolean {
  const toDevices = ({ hardware }: InstanceType): string => listDevices(hardware).sort().join();
  const isMetal = ({ name }: InstanceType): boolean => name.includes('.metal');
  return (
    type.name !== own.name &&
    type.architecture === own.architecture &&
    toDevices(type) === toDevices(own) &&
    (isMetal(own) || !isMetal(type))
  );
}
