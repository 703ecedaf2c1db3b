// Some values are known only at deployment, such as the name of a cluster in the same stack. The packaged file has a
// stand-in for each, and the function's environment says what it stands for.

/** A value that passes the schema where the real one will, and that nobody would write. */
export function toStandIn(value: string, key: string, index: number): string {
  if (key === 'region') return `xx-deferred-${index}`;
  if (key === 'sns') return `arn:aws:sns:xx-deferred-0:000000000000:deferred-${index}`;
  if (key === 'eventBridge' && value.startsWith('arn:'))
    return `arn:aws:events:xx-deferred-0:000000000000:event-bus/deferred-${index}`;
  if (key === 'url') return `https://deferred-${index}.invalid`;
  if (key === 'name' && value.startsWith('arn:')) return `arn:aws:sqs:xx-deferred-0:000000000000:deferred-${index}`;
  const name = `poolkeeper-deferred-${index}`;
  if (key === 'interruption' && value.startsWith('arn:')) return `arn:aws:sqs:xx-deferred-0:000000000000:${name}`;
  return key === 'roleArn' || value.startsWith('arn:') ? `arn:aws:iam::000000000000:role/${name}` : name;
}

/** The same data with each stand-in replaced. */
export function fillInValues<Data>(data: Data, values: Record<string, string>): Data {
  const byStandIn = new Map(Object.entries(values));
  return JSON.parse(JSON.stringify(data), (_key, value) => byStandIn.get(value) ?? value);
}
