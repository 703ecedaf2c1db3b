import type { Moto } from './moto.ts';

/** Instances of one kind, in one place. */
export interface Order {
  template: { LaunchTemplateId: string; VersionNumber: number; LaunchTemplateData };
  type: string;
  zone: string;
  subnet?: string;
  image?: string;
  isSpot: boolean;
  tags: Record<string, Record<string, string>>;
  token?: string;
}

export interface Delivery {
  order: Order;
  ids: string[];
  error?: { code: string; message: string };
}

export async function runInstances({ ec2 }: Moto, order: Order, count: number, fleetId: string) {
  const { LaunchTemplateId, VersionNumber, LaunchTemplateData } = order.template;
  const tags = { instance: { ...order.tags.instance, 'aws:ec2:fleet-id': fleetId }, volume: order.tags.volume ?? {} };
  const { Instances } = await ec2.runInstances({
    LaunchTemplate: { LaunchTemplateId, Version: String(VersionNumber) },
    InstanceType: order.type,
    ImageId: order.image,
    ...(order.subnet ? { SubnetId: order.subnet } : { Placement: { AvailabilityZone: order.zone } }),
    InstanceMarketOptions: order.isSpot ? { MarketType: 'spot' } : undefined,
    MinCount: count,
    MaxCount: count,
    ClientToken: order.token,
    TagSpecifications: Object.entries(tags)
      .map(([ResourceType, own]) => ({
        ResourceType,
        Tags: Object.entries(own).map(([Key, Value]) => ({ Key, Value })),
      }))
      .filter(({ Tags }) => Tags.length > 0),
  });
  const ids = Instances.map(({ InstanceId }) => InstanceId);
  // moto drops a template's profile.
  const { IamInstanceProfile } = LaunchTemplateData;
  if (IamInstanceProfile)
    for (const InstanceId of ids) await ec2.associateIamInstanceProfile({ InstanceId, IamInstanceProfile });
  return ids;
}
