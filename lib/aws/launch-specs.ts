import { DescribeLaunchConfigurationsCommand } from '@aws-sdk/client-auto-scaling';
import type { LaunchTemplateVersion } from '@aws-sdk/client-ec2';
import { DescribeLaunchTemplateVersionsCommand, paginateDescribeLaunchTemplateVersions } from '@aws-sdk/client-ec2';
import type { Recipe } from '../cluster/group.ts';
import type { InstanceType } from '../cluster/launch.ts';
import type { CapacityType } from '../cluster/prices.ts';
import type { Aws } from './account.ts';
import { call, collectPages } from './call.ts';
import { toLeastType } from './instance-requirements.ts';
import { LastingFacts } from './lasting-facts.ts';
import { toTemplateSource } from './recipes.ts';
import type { UserData } from './user-data/user-data.ts';
import { parseUserData } from './user-data/user-data.ts';

/** With more templates to read than this, listing the account's takes fewer calls. */
const WORTH_LISTING = 25;
const PAGE_SIZE = 200;

/** Sizes in GiB, by device name. */
export type Disks = Map<string, number | undefined>;

/** One version of a launch template, or a launch configuration. */
export interface LaunchSpec extends UserData {
  source: string;
  /** An id, or an alias for one. */
  image: string | undefined;
  type: string | InstanceType | undefined;
  capacityType: CapacityType;
  disks: Disks;
  fabricAdapters: number;
  /** It fixes the number of cores, which suits only some types. */
  hasCpuOptions?: boolean;
}

type Template = Recipe['templates'][number];

interface Mapping {
  DeviceName?: string | undefined;
  Ebs?: { VolumeSize?: number | undefined } | undefined;
}

const numberedVersions = new LastingFacts<LaunchSpec>();

export async function describeTemplate(
  aws: Aws,
  template: Template,
  resolveAlias?: true,
): Promise<LaunchSpec | undefined> {
  const source = findNumberedSource(template);
  if (!source || resolveAlias) return readTemplate(aws, template, resolveAlias);
  const [spec] = await numberedVersions.find(aws, [source], async () => {
    const found = await readTemplate(aws, template);
    return new Map(found && [[source, found]]);
  });
  return spec;
}

/** Reads many templates in a few calls, so that `describeTemplate` needs none. EKS has its groups use the latest version. */
export async function preloadTemplates(aws: Aws, templates: Template[]): Promise<LaunchSpec[]> {
  const unknown = new Set(
    templates.map(findNumberedSource).filter((source) => source && !numberedVersions.has(aws, source)),
  );
  if (unknown.size < WORTH_LISTING) return [];
  const paginator = paginateDescribeLaunchTemplateVersions(
    { client: aws.ec2, pageSize: PAGE_SIZE },
    { Versions: ['$Latest', '$Default'] },
    aws.options,
  );
  const wanted = (await collectPages('ec2:DescribeLaunchTemplateVersions', paginator))
    .flatMap(({ LaunchTemplateVersions = [] }) => LaunchTemplateVersions)
    .filter(({ LaunchTemplateId, VersionNumber }) => unknown.has(toTemplateSource(LaunchTemplateId, VersionNumber)));
  const specs = new Map((await Promise.all(wanted.map(toSpec))).map((spec) => [spec.source, spec]));
  await numberedVersions.find(aws, [...specs.keys()], async () => specs);
  return [...specs.values()];
}

export async function describeConfiguration(
  { autoScaling, options }: Aws,
  name: string,
): Promise<LaunchSpec | undefined> {
  const command = new DescribeLaunchConfigurationsCommand({ LaunchConfigurationNames: [name] });
  const [found] =
    (await call('autoscaling:DescribeLaunchConfigurations', autoScaling.send(command, options))).LaunchConfigurations ??
    [];
  return (
    found && {
      source: name,
      image: found.ImageId,
      type: found.InstanceType,
      capacityType: found.SpotPrice ? 'spot' : 'on-demand',
      disks: listDisks(found.BlockDeviceMappings),
      fabricAdapters: 0,
      ...(await parseUserData(Buffer.from(found.UserData ?? '', 'base64'))),
    }
  );
}

export function listDisks(mappings: Mapping[] = []): Disks {
  return new Map(mappings.map(({ DeviceName = '', Ebs }) => [DeviceName.replace('/dev/', ''), Ebs?.VolumeSize]));
}

function findNumberedSource({ id, version }: Template): string | undefined {
  return id && /^\d+$/.test(version) ? toTemplateSource(id, version) : undefined;
}

async function readTemplate(
  { ec2, options }: Aws,
  { id, name, version }: Template,
  ResolveAlias?: true,
): Promise<LaunchSpec | undefined> {
  const template = id ? { LaunchTemplateId: id } : { LaunchTemplateName: name };
  const command = new DescribeLaunchTemplateVersionsCommand({ ...template, Versions: [version], ResolveAlias });
  const [found] =
    (await call('ec2:DescribeLaunchTemplateVersions', ec2.send(command, options))).LaunchTemplateVersions ?? [];
  return found && toSpec(found);
}

async function toSpec({
  LaunchTemplateId,
  VersionNumber,
  LaunchTemplateData = {},
}: LaunchTemplateVersion): Promise<LaunchSpec> {
  const { ImageId, InstanceType, InstanceRequirements, NetworkInterfaces = [], UserData = '' } = LaunchTemplateData;
  return {
    source: toTemplateSource(LaunchTemplateId, VersionNumber),
    image: ImageId,
    type: InstanceType ?? (InstanceRequirements && toLeastType(InstanceRequirements)),
    capacityType: LaunchTemplateData.InstanceMarketOptions?.MarketType === 'spot' ? 'spot' : 'on-demand',
    hasCpuOptions: LaunchTemplateData.CpuOptions?.CoreCount !== undefined,
    disks: listDisks(LaunchTemplateData.BlockDeviceMappings),
    fabricAdapters: NetworkInterfaces.filter(({ InterfaceType }) => InterfaceType?.startsWith('efa')).length,
    ...(await parseUserData(Buffer.from(UserData, 'base64'))),
  };
}
