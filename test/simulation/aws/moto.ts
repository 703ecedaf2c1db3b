import type { AwsCall } from '../../sandbox/aws/call.ts';
import { awsError } from '../../sandbox/aws/lifecycle.ts';
import { ACCOUNT, REGION } from '../../sandbox/aws/moto.ts';
import { autoScalingAnswer, ec2Answer, parseQuery } from '../../sandbox/aws/query.ts';
import type { Answer } from '../../sandbox/front.ts';
import { createTurns } from '../../sandbox/turns.ts';
import { AutoScaling, ValidationError } from './auto-scaling.ts';
import { Ec2 } from './ec2.ts';

/** vCPUs and GiB. */
const TYPES = { 'm5.large': [2, 8], 'm5.xlarge': [4, 16], 'c5.xlarge': [4, 8], 'c6i.xlarge': [4, 8] };

/** Takes moto's place behind the sandbox's front, which adds to it all that it adds to moto. */
export class SimulatedMoto {
  readonly region = REGION;
  readonly ec2 = Object.assign(new Ec2(REGION), { describeInstanceTypeOfferings: describeOfferings });
  readonly autoScaling = new AutoScaling(this.ec2);
  readonly inTurn = createTurns();

  async answer({ service, action, input }: AwsCall): Promise<Answer> {
    if (action === 'DescribeCluster') {
      const arn = `arn:aws:eks:${REGION}:${ACCOUNT}:cluster/${input.name}`;
      return { status: 200, body: JSON.stringify({ cluster: { name: input.name, arn } }) };
    }
    if (service === 'ec2') return ec2Answer(action, (await this.#answerEc2(action, parseQuery(input))) ?? {});
    const method = action[0].toLowerCase() + action.slice(1);
    if (service !== 'autoscaling' || !this.autoScaling[method]) throw new Error(`${action} is not simulated`);
    try {
      return autoScalingAnswer(action, await this.autoScaling[method](parseQuery(input)));
    } catch (error) {
      if (error instanceof ValidationError) return awsError('ValidationError', error.message);
      throw error;
    }
  }

  async #answerEc2(action: string, { Filter = [], InstanceId, ResourceId, Tag, ...query }) {
    const { ec2 } = this;
    const Filters = Filter.map(({ Name, Value }) => ({ Name, Values: Value }));
    switch (action) {
      case 'DescribeInstances': {
        const { Reservations } = await ec2.describeInstances({ Filters });
        return { reservationSet: Reservations.map(({ Instances }) => ({ instancesSet: Instances.map(toInstance) })) };
      }
      case 'DescribeLaunchTemplateVersions':
        return {
          launchTemplateVersionSet: [
            toVersion(ec2.findTemplate({ ...query, Version: query.LaunchTemplateVersion[0] })),
          ],
        };
      case 'DescribeInstanceTypes':
        return { instanceTypeSet: Filters[0].Values.filter((type) => TYPES[type]).map(toInstanceType) };
      case 'DescribeAvailabilityZones': {
        const { AvailabilityZones } = await ec2.describeAvailabilityZones();
        return {
          availabilityZoneInfo: AvailabilityZones.map(({ ZoneName: zoneName, ZoneId: zoneId }) => ({
            zoneName,
            zoneId,
          })),
        };
      }
      case 'DescribeImages':
        return { imagesSet: [] };
      case 'TerminateInstances':
        return ec2.terminateInstances({ InstanceIds: InstanceId });
      case 'CreateTags':
        return ec2.createTags({ Resources: ResourceId, Tags: Tag });
      case 'DeleteTags':
        return ec2.deleteTags({ Resources: ResourceId, Tags: Tag });
      default:
        throw new Error(`${action} is not simulated`);
    }
  }
}

async function describeOfferings({ Filters = [] }) {
  const types = Object.keys(TYPES).filter((type) => Filters.every(({ Values }) => Values.includes(type)));
  return {
    InstanceTypeOfferings: types.flatMap((InstanceType) =>
      [...'abc'].map((zone) => ({ InstanceType, Location: REGION + zone })),
    ),
  };
}

function toInstance({ InstanceId, State, PrivateDnsName, InstanceType, ImageId, LaunchTime, Placement, tags }) {
  return {
    instanceId: InstanceId,
    imageId: ImageId,
    instanceState: { name: State.Name },
    privateDnsName: PrivateDnsName,
    instanceType: InstanceType,
    launchTime: LaunchTime,
    placement: { availabilityZone: Placement.AvailabilityZone },
    tagSet: Object.entries(tags).map(([key, value]) => ({ key, value })),
  };
}

function toVersion({ LaunchTemplateId, VersionNumber, LaunchTemplateData: { ImageId, InstanceType } }) {
  return {
    launchTemplateId: LaunchTemplateId,
    versionNumber: VersionNumber,
    launchTemplateData: { imageId: ImageId, instanceType: InstanceType },
  };
}

function toInstanceType(instanceType: string) {
  const [defaultVCpus, gibibytes] = TYPES[instanceType];
  return {
    instanceType,
    vCpuInfo: { defaultVCpus },
    memoryInfo: { sizeInMiB: 1024 * gibibytes },
    networkInfo: { maximumNetworkInterfaces: 4, ipv4AddressesPerInterface: 15 },
    processorInfo: { supportedArchitectures: ['x86_64'] },
  };
}
