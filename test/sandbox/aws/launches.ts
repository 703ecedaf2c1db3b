import type { Answer } from '../front.ts';

/** What moto lacks of a group's life: launches that fail, the activities that tell of them, and instance refreshes. */
export class Launches {
  /** The groups that can launch nothing, with the words in which they say so. */
  readonly failing = new Map<string, string>();
  /** The groups whose last instance died at boot while the next is being launched, with the reason. */
  readonly #dying = new Map<string, object[]>();
  readonly refreshing = new Set<string>();
  /** The template version that each instance came from. moto always says the default one. */
  readonly versions = new Map<string, number>();
  /** The members that were attached, of which Auto Scaling knows no template. */
  readonly attached = new Set<string>();
  /** Desired sizes that are larger than moto knows, since it would deliver them. */
  readonly #unmet = new Map<string, { desired: number; at: Date }>();

  /** Returns whether the new size is kept from moto. */
  swallows(group: string, desired: number, members: number) {
    this.#unmet.delete(group);
    if (this.failing.has(group) && desired > members) this.leaveUnmet(group, desired);
    return this.#unmet.has(group);
  }

  leaveUnmet(group: string, desired: number) {
    this.#unmet.set(group, { desired, at: new Date() });
  }

  dieAtBoot(group: string, reason: string, nextId: string) {
    const launch = (id: string, fields: object) => ({
      Description: `Launching a new EC2 instance: ${id}`,
      StartTime: new Date().toISOString(),
      ...fields,
    });
    const StatusMessage = `Instance became unhealthy while waiting for instance to be in InService state. Termination Reason: ${reason}`;
    this.#dying.set(group, [
      launch(nextId, { StatusCode: 'PreInService' }),
      { Description: 'Terminating EC2 instance: i-0dead', StatusCode: 'Successful' },
      launch('i-0dead', { StatusCode: 'Cancelled', StatusMessage }),
    ]);
  }

  desiredOf(group: string) {
    return this.#unmet.get(group)?.desired;
  }

  describeGroups(xml: string, countLeaving: (group: string) => number) {
    const names = [...xml.matchAll(/autoScalingGroupName\/(.*?)<\/AutoScalingGroupARN>/g)].map(([, name]) => name);
    const leaving = names.map(countLeaving);
    const [ofMaximums, ofSizes] = [leaving.values(), leaving.values()];
    return xml
      .replace(/(?<=<MaxSize>)\d+/g, (known) => String(Number(known) - ofMaximums.next().value))
      .replace(/(?<=<DesiredCapacity>)\d+/g, (known) => {
        const size = Number(known) - ofSizes.next().value;
        return String(this.desiredOf(names.shift()) ?? size);
      });
  }

  withTemplates(xml: string) {
    return xml.replace(/<member>(?:(?!<member>).)*?<\/member>/gs, (member) => {
      const id = /<InstanceId>(.*?)</.exec(member)?.[1] ?? '';
      if (this.attached.has(id)) return member.replace(/<LaunchTemplate>.*?<\/LaunchTemplate>/s, '');
      const version = this.versions.get(id);
      return version ? member.replace(/(?<=<Version>)[^<]*/, String(version)) : member;
    });
  }

  describeActivities(group: string) {
    const unmet = this.#unmet.get(group);
    const failure = unmet && {
      Description: 'Launching a new EC2 instance.',
      StatusCode: 'Failed',
      StatusMessage: this.failing.get(group),
      StartTime: unmet.at.toISOString(),
    };
    return listing('DescribeScalingActivities', 'Activities', this.#dying.get(group) ?? [failure]);
  }

  describeRefreshes(group: string) {
    const refresh = this.refreshing.has(group) ? { InstanceRefreshId: 'refresh-1', Status: 'InProgress' } : undefined;
    return listing('DescribeInstanceRefreshes', 'InstanceRefreshes', [refresh]);
  }
}

export function queryAnswer(action: string, result = ''): Answer {
  return { status: 200, body: `<${action}Response><${action}Result>${result}</${action}Result></${action}Response>` };
}

function listing(action: string, list: string, members: (object | undefined)[]) {
  const fieldsOf = (member: object) => Object.entries(member).map(([name, value]) => `<${name}>${value}</${name}>`);
  const items = members.filter(Boolean).map((member) => `<member>${fieldsOf(member).join('')}</member>`);
  return queryAnswer(action, `<${list}>${items.join('')}</${list}>`);
}
