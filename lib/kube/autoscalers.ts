import * as z from 'zod';
import type { Autoscaler } from '../cluster/scaling-data.ts';
import type { Kube } from './client.ts';

const words = z.array(z.string()).default([]);
const deployment = z.object({
  metadata: z.object({ namespace: z.string(), name: z.string() }),
  spec: z.object({
    template: z.object({
      spec: z.object({ containers: z.array(z.object({ image: z.string().default(''), command: words, args: words })) }),
    }),
  }),
});

export const AUTOSCALER_PROGRAM = /(^|\/)(aws-)?cluster-autoscaler(-a(md|rm)64|-fips)?($|[:@])/;

/** The container that runs a program. A workload's name counts last, since its first container may be a sidecar. */
export function findContainer<Container extends { image: string; command: string[] }>(
  program: RegExp,
  workload: string,
  containers: Container[],
): Container | undefined {
  const own = containers.find(({ image, command }) => [image, command[0] ?? ''].some((word) => program.test(word)));
  return own ?? (program.test(workload) ? containers[0] : undefined);
}

/** By their Deployments and not their pods, since one that is down will be back. */
export async function listAutoscalers(kube: Kube): Promise<Autoscaler[]> {
  const deployments = await kube.list('/apis/apps/v1/deployments', deployment);
  return deployments.flatMap(({ metadata: { namespace, name }, spec }) => {
    const own = findContainer(AUTOSCALER_PROGRAM, name, spec.template.spec.containers);
    if (!own) return [];
    const line = [...own.command, ...own.args].join(' ');
    const readValues = (flag: string): string[] =>
      [...line.matchAll(new RegExp(`(?:^|\\s)--?${flag}[= ]["']?([^\\s"']+)`, 'g'))].map(([, value = '']) => value);
    if (readValues('cloud-provider').some((provider) => provider !== 'aws')) return [];
    return {
      name: `${namespace}/${name}`,
      groups: readValues('nodes').map((value) => value.split(':').slice(2).join(':')),
      discovers: readValues('node-group-auto-discovery').map(parseTags),
    };
  });
}

export function parseTags(discovery: string): Autoscaler['discovers'][number] {
  return discovery
    .replace(/^asg:tag=/, '')
    .split(',')
    .map((tag) => {
      const [key = '', ...value] = tag.split('=');
      return { key, value: value.join('=') || undefined };
    });
}
