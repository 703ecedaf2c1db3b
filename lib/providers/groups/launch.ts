import { createHash } from 'node:crypto';
import type { Aws } from '../../aws/account.ts';
import { describeInstanceTypes } from '../../aws/instance-types.ts';
import { describeConfiguration, describeTemplate, type LaunchSpec } from '../../aws/launch-specs.ts';
import type { NodeGroup } from '../../aws/node-groups.ts';
import { parseKubelet } from '../../aws/user-data.ts';
import type { Group } from '../../cluster/group.ts';
import { readDeclared } from '../../cluster/group-tags.ts';
import type { InstanceType, Launch } from '../../cluster/launch.ts';
import { GIBIBYTE } from '../../cluster/quantity.ts';
import { listDistinct } from '../../primitives/collections.ts';
import { InputError } from '../../primitives/errors.ts';

/** The size of the EKS images' disks, in GiB. */
const DEFAULT_DISK = 20;

/** What the group would launch now. Throws an InputError if its definition does not say. */
export async function observeLaunch(aws: Aws, group: Group, nodeGroup: NodeGroup | undefined): Promise<Launch> {
  const specs = await readSpecs(aws, group);
  const [spec] = specs;
  if (!spec) throw new InputError(`${group.name} has neither a launch template nor a launch configuration`);
  const types = await readTypes(aws, group, spec);
  const { image = '', labels, taints = [], release } = nodeGroup ?? {};
  const told = parseKubelet(spec.userData);
  const untold = taints.filter(({ key }) => !told.taints.some((taint) => taint.key === key));

  // Bottlerocket keeps pods' data on its second disk.
  const isBottlerocket = image.startsWith('BOTTLEROCKET') || spec.userData.includes('[settings.kubernetes');
  const disk = isBottlerocket ? spec.disks.get('xvdb') : (spec.disks.get('xvda') ?? spec.disks.get('sda1'));
  const sources = specs.map(({ source }) => source);
  const { options: _, ignored: __, ...declared } = readDeclared(group);
  const definition = [
    sources,
    types.map(({ name, hardware }) => [name, hardware]),
    group.zones,
    declared,
    sortLabels(labels),
    taints,
    release,
  ];
  return {
    sources,
    images: listImages(specs),
    definition: createHash('sha256').update(JSON.stringify(definition)).digest('hex').slice(0, 16),
    types,
    os: image.startsWith('WINDOWS') || spec.userData.includes('<powershell>') ? 'windows' : 'linux',
    diskBytes: (disk ?? nodeGroup?.diskSize ?? DEFAULT_DISK) * GIBIBYTE,
    managedImage: nodeGroup !== undefined && image !== 'CUSTOM',
    kubelet: { ...told, labels: { ...told.labels, ...labels }, taints: [...told.taints, ...untold] },
  };
}

/** The images that the group's templates name through Parameter Store, as they are now. */
export async function resolveImages(aws: Aws, group: Group): Promise<Launch['images']> {
  return listImages(await readSpecs(aws, group, true));
}

function listImages(specs: LaunchSpec[]): Launch['images'] {
  const images = specs.map(({ image = '' }) => image);
  return images.every((image) => image.startsWith('ami-')) ? images : undefined;
}

function sortLabels(labels: Record<string, string> = {}): string[][] {
  return Object.entries(labels).sort();
}

async function readSpecs(aws: Aws, { name, recipe }: Group, resolveAlias?: true): Promise<LaunchSpec[]> {
  const { configuration, templates = [] } = recipe ?? {};
  const requireSpec = (spec: LaunchSpec | undefined, what: string): LaunchSpec => {
    if (!spec) throw new InputError(`${what}, which ${name} launches from, does not exist`);
    return spec;
  };
  if (configuration)
    return [requireSpec(await describeConfiguration(aws, configuration), `the launch configuration ${configuration}`)];
  return Promise.all(
    templates.map(async (template) =>
      requireSpec(
        await describeTemplate(aws, template, resolveAlias),
        `version ${template.version} of the launch template ${template.name ?? template.id}`,
      ),
    ),
  );
}

async function readTypes(aws: Aws, { name, recipe }: Group, spec: LaunchSpec): Promise<InstanceType[]> {
  const wanted = recipe?.types.length ? recipe.types : listDistinct([spec.type]);
  const names = wanted.filter((type) => typeof type === 'string');
  const types = [...(await describeInstanceTypes(aws, names)), ...wanted.filter((type) => typeof type !== 'string')];
  if (types.length > 0) return types;
  throw new InputError(
    names.length > 0
      ? `EC2 offers none of ${names.join(', ')} in this region`
      : `neither ${name} nor its launch template names an instance type`,
  );
}
