import { gunzipSync } from 'node:zlib';
import { DescribeLaunchConfigurationsCommand } from '@aws-sdk/client-auto-scaling';
import { DescribeLaunchTemplateVersionsCommand } from '@aws-sdk/client-ec2';
import type { Recipe } from '../cluster/group.ts';
import type { InstanceType } from '../cluster/launch.ts';
import { MEBIBYTE } from '../cluster/quantity.ts';
import type { Aws } from './account.ts';
import { call } from './call.ts';
import { toLeastType, toTemplateSource } from './recipes.ts';

/** One version of a launch template, or a launch configuration. */
export interface LaunchSpec {
  source: string;
  /** An id, or an alias for one. */
  image: string | undefined;
  type: string | InstanceType | undefined;
  /** Sizes in GiB, by device name. */
  disks: Map<string, number | undefined>;
  userData: string;
}

interface Mapping {
  DeviceName?: string | undefined;
  Ebs?: { VolumeSize?: number | undefined } | undefined;
}

export async function describeTemplate(
  { ec2, options }: Aws,
  { id, name, version }: Recipe['templates'][number],
  ResolveAlias?: true,
): Promise<LaunchSpec | undefined> {
  const input = {
    ...(id ? { LaunchTemplateId: id } : { LaunchTemplateName: name }),
    Versions: [version],
    ResolveAlias,
  };
  const command = new DescribeLaunchTemplateVersionsCommand(input);
  const [found] =
    (await call('ec2:DescribeLaunchTemplateVersions', ec2.send(command, options))).LaunchTemplateVersions ?? [];
  if (!found) return undefined;
  const { ImageId, InstanceType, InstanceRequirements, BlockDeviceMappings, UserData } = found.LaunchTemplateData ?? {};
  const { VCpuCount, MemoryMiB, CpuManufacturers } = InstanceRequirements ?? {};
  return {
    source: toTemplateSource(found.LaunchTemplateId, found.VersionNumber),
    image: ImageId,
    type:
      InstanceType ??
      (VCpuCount &&
        toLeastType({ VCpuCount: { Min: VCpuCount.Min }, MemoryMiB: { Min: MemoryMiB?.Min }, CpuManufacturers })),
    disks: listDisks(BlockDeviceMappings),
    userData: decodeUserData(UserData),
  };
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
      disks: listDisks(found.BlockDeviceMappings),
      userData: decodeUserData(found.UserData),
    }
  );
}

function listDisks(mappings: Mapping[] = []): LaunchSpec['disks'] {
  return new Map(mappings.map(({ DeviceName = '', Ebs }) => [DeviceName.replace('/dev/', ''), Ebs?.VolumeSize]));
}

function decodeUserData(userData = ''): string {
  const bytes = Buffer.from(userData, 'base64');
  try {
    return gunzipSync(bytes, { maxOutputLength: MEBIBYTE }).toString();
  } catch {
    // Most user data is not compressed.
    return bytes.toString();
  }
}
