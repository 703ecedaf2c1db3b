import { toTagRecord } from '../../sandbox/aws/query.ts';

// What the sandbox asks of moto's EC2, from memory, in the shapes of the SDK.

const listTags = (tags: Record<string, string>) => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

export class Ec2 {
  readonly instances = new Map<string, ReturnType<typeof JSON.parse>>();
  /** Hears of each instance that ends. */
  onTermination = (_id: string) => {};
  /** The versions of each template, the oldest first. */
  readonly #templates: object[][] = [];

  constructor(private readonly region: string) {}

  async createLaunchTemplate({ LaunchTemplateName, LaunchTemplateData }) {
    const LaunchTemplateId = `lt-${this.#templates.length}`;
    this.#templates.push([{ LaunchTemplateId, LaunchTemplateName, VersionNumber: 1, LaunchTemplateData }]);
  }

  async createLaunchTemplateVersion({ LaunchTemplateData, ...named }) {
    const versions = this.#findVersions(named);
    versions.push({ ...versions[0], VersionNumber: versions.length + 1, LaunchTemplateData });
  }

  async describeLaunchTemplateVersions({ Versions: [Version], ...named }) {
    return { LaunchTemplateVersions: [this.findTemplate({ ...named, Version })] };
  }

  findTemplate({ Version = '$Default', ...named }) {
    const versions = this.#findVersions(named);
    return versions[({ $Default: 1, $Latest: versions.length }[Version] ?? Number(Version)) - 1];
  }

  async describeAvailabilityZones() {
    const zones = [...'abc'].map((letter, index) => ({
      ZoneName: this.region + letter,
      ZoneId: `use1-az${index + 1}`,
    }));
    return { AvailabilityZones: zones };
  }

  async runInstances({ LaunchTemplate, InstanceType, Placement, MinCount, TagSpecifications }) {
    const tags = toTagRecord(TagSpecifications.find(({ ResourceType }) => ResourceType === 'instance').Tags);
    const launch = () => this.launch(LaunchTemplate, Placement.AvailabilityZone, tags, InstanceType);
    return { Instances: Array.from({ length: MinCount }, launch) };
  }

  launch(template, AvailabilityZone: string, tags: Record<string, string>, type?: string) {
    const { LaunchTemplateId, VersionNumber, LaunchTemplateData } = this.findTemplate(template);
    const number = this.instances.size + 1;
    const instance = {
      InstanceId: `i-${String(number).padStart(8, '0')}`,
      // Not in the order of their launch, as real addresses are not.
      PrivateDnsName: `ip-10-0-${Math.floor(Math.random() * 256)}-${number}.ec2.internal`,
      InstanceType: type ?? LaunchTemplateData.InstanceType,
      ImageId: LaunchTemplateData.ImageId,
      Placement: { AvailabilityZone },
      State: { Name: 'running' },
      LaunchTime: new Date(Date.now() - (Date.now() % 1000)).toISOString(),
      tags: {
        ...tags,
        'aws:ec2launchtemplate:id': LaunchTemplateId,
        'aws:ec2launchtemplate:version': `${VersionNumber}`,
      },
      get Tags() {
        return listTags(this.tags);
      },
    };
    this.instances.set(instance.InstanceId, instance);
    return instance;
  }

  async describeInstances({ InstanceIds = undefined, Filters = [] }) {
    const matches = (instance) =>
      (InstanceIds?.includes(instance.InstanceId) ?? true) &&
      Filters.every(({ Name, Values }) => readField(instance, Name).some((own) => Values.includes(own)));
    return { Reservations: [...this.instances.values()].filter(matches).map((each) => ({ Instances: [each] })) };
  }

  async terminateInstances({ InstanceIds }) {
    for (const id of InstanceIds) {
      this.instances.get(id).State = { Name: 'terminated' };
      this.onTermination(id);
    }
  }

  async createTags({ Resources, Tags }) {
    for (const id of Resources) Object.assign(this.instances.get(id).tags, toTagRecord(Tags));
  }

  async deleteTags({ Resources, Tags }) {
    for (const id of Resources) for (const { Key } of Tags) delete this.instances.get(id).tags[Key];
  }

  #findVersions({ LaunchTemplateId: id = undefined, LaunchTemplateName: name = undefined }) {
    return this.#templates.find(([first]) => first.LaunchTemplateId === id || first.LaunchTemplateName === name);
  }
}

function readField({ InstanceId, State, tags }, name: string): string[] {
  if (name.startsWith('tag:')) return [tags[name.slice('tag:'.length)]];
  if (name === 'tag-key') return Object.keys(tags);
  return [{ 'instance-id': InstanceId, 'instance-state-name': State.Name }[name]];
}
