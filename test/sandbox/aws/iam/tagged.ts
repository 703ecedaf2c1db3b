import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { EC2 } from '@aws-sdk/client-ec2';
import { IAM } from '@aws-sdk/client-iam';
import { remember } from '../../../../lib/primitives/collections.ts';
import type { AwsCall } from '../call.ts';
import { findTemplate } from '../definitions.ts';
import { toTagRecord } from '../query.ts';

export interface Tagged {
  arn: string;
  tags: Record<string, string>;
}

type Caller = Pick<AwsCall, 'accessKeyId' | 'region'>;

/** The groups and instances that moto holds in a caller's account and region, with their tags. */
export class TaggedResources {
  readonly #clients = new Map<string, { ec2: EC2; autoScaling: AutoScaling; iam: IAM }>();
  readonly #known = new Map<string, Promise<unknown>>();

  constructor(
    private readonly endpoint: string,
    private readonly inTurn: <Result>(task: () => Promise<Result>) => Promise<Result>,
  ) {}

  /** Has to hear of each call that moto has answered, since tags are kept until one may have changed them. */
  notice(action: string) {
    if (/^(Create|Delete).*(Tags|AutoScalingGroup)|^(Attach|Detach)Instances/.test(action)) this.#known.clear();
  }

  findGroup(caller: Caller, name: string): Promise<Tagged | undefined> {
    return this.#recall(caller, `group ${name}`, async ({ autoScaling }) => {
      const [group] = (await autoScaling.describeAutoScalingGroups({ AutoScalingGroupNames: [name] }))
        .AutoScalingGroups;
      return group && { arn: group.AutoScalingGroupARN, tags: toTagRecord(group.Tags) };
    });
  }

  readInstanceTags(caller: Caller, id: string): Promise<Tagged['tags']> {
    return this.#recall(caller, `instance ${id}`, async ({ ec2 }) =>
      toTagRecord((await ec2.describeTags({ Filters: [{ Name: 'resource-id', Values: [id] }] })).Tags),
    );
  }

  async listGroupsOf(caller: Caller, InstanceIds: string[]) {
    const { autoScaling } = this.#open(caller);
    const { AutoScalingInstances } = await this.inTurn(() => autoScaling.describeAutoScalingInstances({ InstanceIds }));
    return AutoScalingInstances.map(({ AutoScalingGroupName }) => AutoScalingGroupName);
  }

  /** A version of a launch template, and the roles of its instance profile. EC2 refuses one that does not exist. */
  readTemplate(caller: Caller, specification: object) {
    const { ec2, iam } = this.#open(caller);
    return this.inTurn(async () => {
      const data = (await findTemplate({ ec2 }, specification))?.LaunchTemplateData ?? {};
      const { Arn, Name = Arn?.split('/').at(-1) } = data.IamInstanceProfile ?? {};
      const profile = Name && (await iam.getInstanceProfile({ InstanceProfileName: Name }).catch(() => undefined));
      return { data, roles: profile?.InstanceProfile.Roles.map((role) => role.Arn) ?? [] };
    });
  }

  #recall(caller: Caller, subject: string, read) {
    const key = `${caller.accessKeyId} ${caller.region} ${subject}`;
    return remember(this.#known, key, () => this.inTurn(() => read(this.#open(caller))));
  }

  /** moto tells the account from the key's id, and checks no signature. */
  #open({ accessKeyId, region }: Caller) {
    const settings = { endpoint: this.endpoint, region, credentials: { accessKeyId, secretAccessKey: 'unchecked' } };
    return remember(this.#clients, `${accessKeyId} ${region}`, () => ({
      ec2: new EC2(settings),
      autoScaling: new AutoScaling(settings),
      iam: new IAM(settings),
    }));
  }
}
