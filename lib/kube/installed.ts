import * as z from 'zod';
import { findContainer } from './autoscalers.ts';
import { joinPath, type Kube } from './client.ts';
import { strings } from './fields.ts';

// How other programs are set up in a cluster. Only the CLI reads this, and it never reads a Secret.

const words = z.array(z.string()).default([]);
const variable = z.object({
  name: z.string(),
  value: z.string().default(''),
  valueFrom: z.object({ configMapKeyRef: z.object({ name: z.string(), key: z.string() }).optional() }).optional(),
});
const source = z.object({ prefix: z.string().default(''), configMapRef: z.object({ name: z.string() }).optional() });
const container = z.object({
  image: z.string().default(''),
  command: words,
  args: words,
  env: z.array(variable).default([]),
  envFrom: z.array(source).default([]),
});
const workload = z.object({
  metadata: z.object({ namespace: z.string(), name: z.string() }),
  spec: z.object({
    replicas: z.number().optional(),
    template: z.object({ spec: z.object({ containers: z.array(container) }) }),
  }),
});
export type Workload = z.output<typeof workload>;

/** A program as it is started. A value that cannot be read stands as `$(NAME)`. */
export interface Installed {
  /** The namespace and name of its workload. */
  name: string;
  command: string[];
  args: string[];
  variables: Map<string, string>;
  /** It may have more variables, from a source that was not read. */
  isPartial: boolean;
}

export function listWorkloads(kube: Kube, resource: 'deployments' | 'daemonsets'): Promise<Workload[]> {
  return kube.list(`/apis/apps/v1/${resource}`, workload);
}

export async function readConfigMap(
  kube: Kube,
  namespace: string,
  name: string,
): Promise<Record<string, string> | undefined> {
  return (await kube.get(joinPath('/api/v1/namespaces', namespace, 'configmaps', name), z.object({ data: strings })))
    ?.data;
}

/** The installations of a program, with those that are scaled to zero last. */
export function findInstalled(kube: Kube, workloads: Workload[], program: RegExp): Promise<Installed[]> {
  const found = workloads
    .toSorted((a, b) => Number(a.spec.replicas === 0) - Number(b.spec.replicas === 0))
    .flatMap(({ metadata, spec }) => {
      const own = findContainer(program, metadata.name, spec.template.spec.containers);
      return own ? resolveContainer(kube, metadata, own) : [];
    });
  return Promise.all(found);
}

/** https://kubernetes.io/docs/tasks/inject-data-application/define-interdependent-environment-variables/ */
async function resolveContainer(
  kube: Kube,
  { namespace, name }: Workload['metadata'],
  { command, args, env, envFrom }: z.output<typeof container>,
): Promise<Installed> {
  const variables = new Map<string, string>();
  const read = async (reference: { name: string } | undefined): Promise<Map<string, string> | undefined> => {
    const data = reference && (await readConfigMap(kube, namespace, reference.name).catch(() => undefined));
    return data && new Map(Object.entries(data));
  };
  // A variable that doubles each time would otherwise fill the memory.
  const expand = (text: string): string =>
    text.replace(/\$\$|\$\(([\w.-]+)\)/g, (whole, key?: string) =>
      key ? (variables.get(key)?.slice(0, 1024) ?? whole) : '$',
    );

  let isPartial = false;
  for (const { prefix, configMapRef } of envFrom) {
    const data = await read(configMapRef);
    isPartial ||= !data;
    for (const [key, value] of data ?? []) variables.set(prefix + key, value);
  }
  for (const { name: key, value, valueFrom } of env) {
    const reference = valueFrom?.configMapKeyRef;
    const referred = reference && (await read(reference))?.get(reference.key);
    variables.set(key, valueFrom ? (referred ?? `$(${key})`) : expand(value));
  }
  return { name: `${namespace}/${name}`, command: command.map(expand), args: args.map(expand), variables, isPartial };
}
