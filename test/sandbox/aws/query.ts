import type { Answer } from '../front.ts';

// The query protocol of Auto Scaling, and EC2's dialect of it.

/** A query's fields as the structure that they spell out, with arrays for its numbered lists. */
export function parseQuery(input: Record<string, string>) {
  const root = Object.create(null);
  for (const [field, value] of Object.entries(input)) {
    const steps = field
      .split('.')
      .filter((step) => step !== 'member')
      .map((step) => (/^\d+$/.test(step) ? Number(step) - 1 : step));
    const parent = steps.slice(0, -1).reduce((outer, step, index) => {
      outer[step] ??= typeof steps[index + 1] === 'number' ? [] : Object.create(null);
      return outer[step];
    }, root);
    parent[steps.at(-1)] = value;
  }
  return root;
}

export function toTagRecord(tags: { Key?: string; Value?: string }[] = []): Record<string, string> {
  return Object.fromEntries(tags.map(({ Key, Value = '' }) => [Key, Value]));
}

function toXml(value: unknown, item: string): string {
  if (Array.isArray(value)) return value.map((each) => toXml({ [item]: each }, item)).join('');
  if (typeof value !== 'object') return String(value).replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return Object.entries(value)
    .map(([name, inner]) => (inner === undefined ? '' : `<${name}>${toXml(inner, item)}</${name}>`))
    .join('');
}

export function autoScalingAnswer(action: string, result: object = {}): Answer {
  return { status: 200, body: toXml({ [`${action}Response`]: { [`${action}Result`]: result } }, 'member') };
}

export function ec2Answer(action: string, result: object): Answer {
  return { status: 200, body: toXml({ [`${action}Response`]: result }, 'item') };
}

export function ec2Error(Code: string, Message: string, status = 400): Answer {
  return { status, body: toXml({ Response: { Errors: { Error: { Code, Message } } } }, 'item') };
}
