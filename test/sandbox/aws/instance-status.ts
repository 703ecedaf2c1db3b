import type { AwsCall } from './call.ts';
import { ec2Answer, ec2Error, parseQuery } from './query.ts';

// https://docs.aws.amazon.com/AWSEC2/latest/APIReference/API_DescribeInstanceStatus.html

type Check = 'instance' | 'system' | 'attached-ebs';

interface ScheduledEvent {
  code?: string;
  start: number;
  description?: string;
  id?: string;
}

/** moto has no instance that fails a check or has an event, and ignores the filters that ask for those. */
export class InstanceStatuses {
  /** False answers as moto would, with every instance that the sandbox has a word on. */
  appliesFilters = true;
  /** EC2 may give fewer than were asked for. */
  pageSize = 1000;
  readonly #known = new Map<
    string,
    { checks: Map<Check, { status: string; since?: number }>; events: ScheduledEvent[] }
  >();

  constructor(private readonly isRunning: (id: string) => boolean) {}

  /** Returns the function that has the check pass again. */
  fail(id: string, check: Check, since: number, status = 'failed') {
    const { checks } = this.#find(id);
    checks.set(check, { status, since: status === 'failed' ? since : undefined });
    return () => void checks.delete(check);
  }

  /** Returns the event, which a test may change. */
  schedule(id: string, event: ScheduledEvent) {
    const { events } = this.#find(id);
    events.push(Object.assign(event, { code: 'instance-retirement', id: `instance-event-${events.length}`, ...event }));
    return event;
  }

  describe({ action, input }: AwsCall) {
    const { Filter = [], MaxResults = 1000, NextToken = 0 } = parseQuery(input);
    const all = [...this.#known.keys()].filter(this.isRunning).map((id) => this.#describe(id));
    const readers = {
      'instance-status.status': (each) => [each.instanceStatus.status],
      'system-status.status': (each) => [each.systemStatus.status],
      'event.code': (each) => each.eventsSet.map(({ code }) => code),
    };
    const unknown = Filter.find(({ Name }) => !readers[Name]);
    if (unknown) return ec2Error('InvalidParameterValue', `The filter '${unknown.Name}' is invalid`);
    if (MaxResults < 5 || MaxResults > 1000) return ec2Error('InvalidParameterValue', 'MaxResults is out of range');
    const matches = (each) => Filter.every(({ Name, Value }) => readers[Name](each).some((own) => Value.includes(own)));
    const found = this.appliesFilters ? all.filter(matches) : all;
    const end = Number(NextToken) + Math.min(MaxResults, this.pageSize);
    return ec2Answer(action, {
      instanceStatusSet: found.slice(Number(NextToken), end),
      nextToken: end < found.length ? end : undefined,
    });
  }

  #find(id: string) {
    if (!this.#known.has(id)) this.#known.set(id, { checks: new Map(), events: [] });
    return this.#known.get(id);
  }

  #describe(instanceId: string) {
    const { checks, events } = this.#known.get(instanceId);
    const summarize = (check: Check) => {
      const { status = 'passed', since } = checks.get(check) ?? {};
      return {
        status: { passed: 'ok', failed: 'impaired' }[status] ?? status,
        details: [{ name: 'reachability', status, impairedSince: since && new Date(since).toISOString() }],
      };
    };
    return {
      instanceId,
      instanceStatus: summarize('instance'),
      systemStatus: summarize('system'),
      attachedEbsStatus: summarize('attached-ebs'),
      eventsSet: events.map(({ id, code, start, description = 'The instance is running on degraded hardware' }) => ({
        instanceEventId: id,
        code,
        description,
        notBefore: new Date(start).toISOString(),
      })),
    };
  }
}
