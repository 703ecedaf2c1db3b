import { createHash } from 'node:crypto';
import type { Aws } from '../../aws/account.ts';
import type { Image } from '../../aws/images.ts';
import { describeImage } from '../../aws/images.ts';
import { describeInstanceTypes } from '../../aws/instance-types.ts';
import { describeConfiguration, describeTemplate, type LaunchSpec, preloadTemplates } from '../../aws/launch-specs.ts';
import type { NodeGroup } from '../../aws/node-groups.ts';
import { evaluateMaxPods } from '../../aws/user-data/nodeadm.ts';
import type { Group } from '../../cluster/group.ts';
import { readDeclared } from '../../cluster/group-tags.ts';
import type { InstanceType, Launch } from '../../cluster/launch.ts';
import { ANY_TYPE } from '../../cluster/launch.ts';
import { GIBIBYTE } from '../../cluster/quantity.ts';
import { NEURON_CORE } from '../../cluster/resources.ts';
import { listDistinct } from '../../primitives/collections.ts';
import { InputError } from '../../primitives/errors.ts';
import { resolveFlexibleTypes } from './flexible-types.ts';
import { resolveTypes } from './launch-types.ts';

/** The sizes of the EKS images' disks, in GiB. */
const DEFAULT_DISKS = { linux: 20, windows: 50 };

/** What the group would launch now. Throws an InputError if its definition does not say. */
export async function observeLaunch(
  aws: Aws,
  group: Group,
  nodeGroup: NodeGroup | undefined,
  instanceTypes?: string[],
): Promise<Launch> {
  const specs = await readSpecs(aws, group);
  const [spec] = specs;
  if (!spec) throw new InputError(`${group.name} has neither a launch template nor a launch configuration`);
  const managedImage = nodeGroup !== undefined && nodeGroup.image !== 'CUSTOM';
  const image = await readImage(aws, managedImage ? [nodeGroup.image] : listImages(group, specs));
  const wanted = group.recipe?.types.length ? group.recipe.types : listDistinct([spec.type]);
  const types = await resolveTypes(aws, wanted, image);
  if (types.length === 0) throw new InputError(explainNoType(group, wanted));

  const { maxPodsExpression: expression, ...told } = spec.kubelet;
  const { labels, taints = [], diskSize } = nodeGroup ?? {};
  const build = image.windowsBuild && { 'node.kubernetes.io/windows-build': image.windowsBuild };
  const untold = taints.filter(({ key }) => !told.taints.some((taint) => taint.key === key));
  const family = image.family ?? spec.family;
  const os = family === 'windows' || readDeclared(group).labels['kubernetes.io/os'] === 'windows' ? 'windows' : 'linux';
  // Bottlerocket keeps pods' data on its second disk.
  const findDisk = ({ disks }: Pick<Image, 'disks'>): number | undefined =>
    family === 'bottlerocket' ? disks?.get('xvdb') : (disks?.get('xvda') ?? disks?.get('sda1'));
  const sources = specs.map(({ source }) => source);
  const capacityType = nodeGroup?.isSpot ? 'spot' : (group.recipe?.capacityType ?? spec.capacityType);
  return {
    sources,
    images: pickIds(listImages(group, specs)),
    definition: hashDefinition(
      sources,
      [...types.filter(({ name }) => name !== ANY_TYPE), ...wanted],
      group,
      nodeGroup,
    ),
    types: types.map((type) => (expression ? { ...type, podLimit: evaluateMaxPods(expression, type) } : type)),
    ...(instanceTypes && (await resolveFlexibleTypes(aws, instanceTypes, { group, spec, types, capacityType }))),
    capacityType,
    os,
    isBottlerocket: family === 'bottlerocket' || undefined,
    fabricAdapters: spec.fabricAdapters || undefined,
    diskBytes: (findDisk(spec) ?? diskSize ?? findDisk(image) ?? DEFAULT_DISKS[os]) * GIBIBYTE,
    managedImage,
    kubelet: { ...told, labels: { ...build, ...told.labels, ...labels }, taints: [...told.taints, ...untold] },
  };
}

/** The images that the group's templates name through Parameter Store, as they are now. */
export async function resolveImages(aws: Aws, group: Group): Promise<Launch['images']> {
  return pickIds(listImages(group, await readSpecs(aws, group, true)));
}

/** Has a few calls read what many groups launch, since EC2 allows an account only 20 a second. */
export async function preloadLaunches(aws: Aws, groups: Group[]): Promise<void> {
  const recipes = listDistinct(groups.map(({ recipe }) => recipe));
  const specs = await preloadTemplates(
    aws,
    recipes.flatMap(({ templates }) => templates),
  );
  const types = [...recipes.flatMap(({ types }) => types), ...specs.map(({ type }) => type)];
  await describeInstanceTypes(
    aws,
    types.filter((type) => typeof type === 'string'),
  );
}

function listImages({ recipe }: Group, specs: LaunchSpec[]): string[] {
  return (recipe?.images ?? ['']).flatMap((own) => own || specs.map(({ image = '' }) => image));
}

function pickIds(images: string[]): Launch['images'] {
  return images.every((image) => image.startsWith('ami-')) ? images : undefined;
}

/** An image only fills gaps, so a pool is sized without one that cannot be read, or where several differ in architecture. */
async function readImage(aws: Aws, names: string[]): Promise<Image> {
  const [first = {}, ...others] = await Promise.all(
    names.map((name) => describeImage(aws, name).catch((): Image => ({}))),
  );
  return others.every(({ architecture }) => architecture === first.architecture)
    ? first
    : { ...first, architecture: undefined };
}

/** It is stored with each learned template, so whatever changes its form has pools forget theirs. */
function hashDefinition(
  sources: string[],
  types: (string | InstanceType)[],
  group: Group,
  nodeGroup: NodeGroup | undefined,
): string {
  const { options: _, ignored: __, ...declared } = readDeclared(group);
  const { labels, taints = [], release } = nodeGroup ?? {};
  const shapes = types
    .filter((type) => typeof type !== 'string')
    .map(({ name, hardware: { [NEURON_CORE]: _cores, ...sizes }, allowed, accelerators }) =>
      listDistinct([name, { cpu: 0, memory: 0, ...sizes }, allowed, accelerators]),
    );
  const definition = [
    sources,
    shapes,
    group.zones,
    declared,
    sortLabels(labels),
    taints,
    release,
    ...(group.recipe?.images ?? []),
  ];
  return createHash('sha256').update(JSON.stringify(definition)).digest('hex').slice(0, 16);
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

function explainNoType({ name }: Group, wanted: (string | InstanceType)[]): string {
  return wanted.length > 0
    ? `EC2 offers none of ${wanted.join(', ')} in this region`
    : `neither ${name} nor its launch template names an instance type`;
}
