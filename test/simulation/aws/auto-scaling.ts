import { listPropagatedTags } from '../../sandbox/aws/definitions.ts';
import { ACCOUNT, REGION } from '../../sandbox/aws/moto.ts';
import { toTagRecord } from '../../sandbox/aws/query.ts';
import type { Ec2 } from './ec2.ts';

// What the sandbox asks of moto's Auto Scaling, from memory, in the shapes of the SDK. As there, a group reaches its size at once.

const GROUP_TAG = 'aws:autoscaling:groupName';

export class ValidationError extends Error {}

export class AutoScaling {
  readonly #groups = new Map<string, ReturnType<typeof JSON.parse>>();
  readonly #hooks: object[] = [];

  constructor(private readonly ec2: Ec2) {
    ec2.onTermination = (id) => {
      const group = this.#findOwner(id);
      if (group) this.#change(group, () => this.#dismiss(group, id));
    };
  }

  async createAutoScalingGroup({ LaunchTemplate, ...input }) {
    const name = input.AutoScalingGroupName;
    const group = {
      ...input,
      AutoScalingGroupARN: `arn:aws:autoscaling:${REGION}:${ACCOUNT}:autoScalingGroup:0:autoScalingGroupName/${name}`,
      CreatedTime: new Date().toISOString(),
      LaunchTemplate: { LaunchTemplateId: this.ec2.findTemplate(LaunchTemplate).LaunchTemplateId, ...LaunchTemplate },
      SuspendedProcesses: [],
      Instances: [],
    };
    this.#groups.set(name, group);
    this.#change(group, () => {});
  }

  async describeAutoScalingGroups({ AutoScalingGroupNames = undefined, Filters = [] }) {
    const passes = (tags, { Name, Values }) =>
      Name === 'tag-key' ? Values.some((key) => key in tags) : Values.includes(tags[Name.slice('tag:'.length)]);
    const matches = ({ AutoScalingGroupName, Tags }) =>
      (AutoScalingGroupNames?.includes(AutoScalingGroupName) ?? true) &&
      Filters.every((filter) => passes(toTagRecord(Tags), filter));
    return { AutoScalingGroups: [...this.#groups.values()].filter(matches).map((group) => ({ ...group })) };
  }

  async describeAutoScalingInstances({ InstanceIds: [InstanceId] }) {
    const { AutoScalingGroupName } = this.#findOwner(InstanceId) ?? {};
    return { AutoScalingInstances: AutoScalingGroupName ? [{ InstanceId, AutoScalingGroupName }] : [] };
  }

  async setDesiredCapacity({ AutoScalingGroupName, DesiredCapacity }) {
    const group = this.#find(AutoScalingGroupName);
    if (DesiredCapacity < group.MinSize || DesiredCapacity > group.MaxSize)
      throw new ValidationError(`New SetDesiredCapacity value ${DesiredCapacity} is outside the group's bounds.`);
    this.#change(group, () => Object.assign(group, { DesiredCapacity: Number(DesiredCapacity) }));
  }

  async updateAutoScalingGroup({ AutoScalingGroupName, ...bounds }) {
    const group = this.#find(AutoScalingGroupName);
    const { MinSize, MaxSize } = { ...group, ...bounds };
    const DesiredCapacity = Math.max(group.DesiredCapacity, MinSize);
    this.#change(group, () => Object.assign(group, { MinSize: Number(MinSize), MaxSize, DesiredCapacity }));
  }

  async terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity }) {
    const group = this.#findOwner(InstanceId);
    if (!group)
      throw new ValidationError(`Instance Id not found - No managed instance found for instance ID: ${InstanceId}`);
    if (String(ShouldDecrementDesiredCapacity) === 'true') group.DesiredCapacity -= 1;
    await this.ec2.terminateInstances({ InstanceIds: [InstanceId] });
  }

  async detachInstances({ AutoScalingGroupName, InstanceIds }) {
    const group = this.#find(AutoScalingGroupName);
    for (const id of InstanceIds) delete this.ec2.instances.get(id).tags[GROUP_TAG];
    this.#change(group, () => InstanceIds.map((id) => this.#dismiss(group, id)));
  }

  async attachInstances({ AutoScalingGroupName, InstanceIds }) {
    const group = this.#find(AutoScalingGroupName);
    for (const id of InstanceIds) this.#admit(group, this.ec2.instances.get(id));
    group.DesiredCapacity = group.Instances.length;
  }

  async setInstanceProtection({ AutoScalingGroupName, InstanceIds, ProtectedFromScaleIn }) {
    const group = this.#find(AutoScalingGroupName);
    const stranger = InstanceIds.find((id) => this.#findOwner(id) !== group);
    if (stranger) throw new ValidationError(`The instance ${stranger} is not part of Auto Scaling group.`);
    const protection = { ProtectedFromScaleIn: ProtectedFromScaleIn === 'true' };
    const protect = (member) => (InstanceIds.includes(member.InstanceId) ? { ...member, ...protection } : member);
    this.#change(group, () => Object.assign(group, { Instances: group.Instances.map(protect) }));
  }

  async createOrUpdateTags({ Tags }) {
    await this.deleteTags({ Tags });
    for (const { ResourceId, Key, Value, PropagateAtLaunch } of Tags) {
      const group = this.#find(ResourceId);
      group.Tags = [...group.Tags, { Key, Value, PropagateAtLaunch: PropagateAtLaunch === 'true' }];
    }
  }

  async deleteTags({ Tags }) {
    for (const { ResourceId, Key } of Tags) {
      const group = this.#find(ResourceId);
      group.Tags = group.Tags.filter((tag) => tag.Key !== Key);
    }
  }

  async suspendProcesses({ AutoScalingGroupName, ScalingProcesses }) {
    this.#find(AutoScalingGroupName).SuspendedProcesses = ScalingProcesses.map((ProcessName) => ({ ProcessName }));
  }

  async resumeProcesses({ AutoScalingGroupName }) {
    this.#find(AutoScalingGroupName).SuspendedProcesses = [];
  }

  async putLifecycleHook(hook) {
    this.#hooks.push({ ...hook, GlobalTimeout: 0 });
  }

  async describeLifecycleHooks({ AutoScalingGroupName }) {
    return { LifecycleHooks: this.#hooks.filter((hook) => hook.AutoScalingGroupName === AutoScalingGroupName) };
  }

  #find(name: string) {
    if (!this.#groups.has(name)) throw new ValidationError(`AutoScalingGroup name not found - ${name}`);
    return this.#groups.get(name);
  }

  #findOwner(id: string) {
    return [...this.#groups.values()].find(({ Instances }) => Instances.some(({ InstanceId }) => InstanceId === id));
  }

  /** Makes a change, and then launches or terminates until the group has its size. */
  #change(group, change: () => unknown) {
    change();
    const tags = toTagRecord(listPropagatedTags(group));
    while (group.Instances.length < group.DesiredCapacity)
      this.#admit(group, this.ec2.launch(group.LaunchTemplate, group.AvailabilityZones[0], tags));
    const unprotected = group.Instances.filter(({ ProtectedFromScaleIn }) => !ProtectedFromScaleIn);
    for (const { InstanceId } of unprotected.slice(0, group.Instances.length - group.DesiredCapacity)) {
      this.#dismiss(group, InstanceId);
      this.ec2.instances.get(InstanceId).State = { Name: 'terminated' };
    }
  }

  #admit(group, { InstanceId, InstanceType, Placement, tags }) {
    tags[GROUP_TAG] = group.AutoScalingGroupName;
    const LaunchTemplate = {
      LaunchTemplateId: tags['aws:ec2launchtemplate:id'],
      Version: tags['aws:ec2launchtemplate:version'],
    };
    const member = { InstanceId, InstanceType, ...Placement, LifecycleState: 'InService', LaunchTemplate };
    group.Instances = [...group.Instances, member];
  }

  #dismiss(group, id: string) {
    group.Instances = group.Instances.filter(({ InstanceId }) => InstanceId !== id);
  }
}
