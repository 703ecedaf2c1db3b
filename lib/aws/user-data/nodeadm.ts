// https://awslabs.github.io/amazon-eks-ami/nodeadm/doc/api/

import { evaluate } from '@marcbachmann/cel-js';
import * as z from 'zod';
import type { InstanceType } from '../../cluster/launch.ts';
import { makeLenient } from '../../primitives/errors.ts';
import { kubeletConfig, readFlags } from './kubelet.ts';
import type { KubeletSettings } from './settings.ts';
import { podCount } from './settings.ts';

export const nodeConfig = z
  .object({
    kind: z.literal('NodeConfig'),
    spec: z.object({
      kubelet: z.object({
        config: makeLenient(kubeletConfig),
        flags: z.array(z.string()).catch([]),
        maxPodsExpression: makeLenient(z.coerce.string()),
      }),
    }),
  })
  .transform(({ spec: { kubelet } }): KubeletSettings[] => [
    { ...kubelet.config, maxPodsExpression: kubelet.maxPodsExpression },
    // They end up on one command line, so an item can hold a flag and its value.
    ...readFlags(kubelet.flags.flatMap((flag) => flag.replaceAll('"', '').split(/\s+/))),
  ]);

/** Like nodeadm, it keeps the type's own limit if the expression fails. */
export function evaluateMaxPods(expression: string, { network, podLimit }: InstanceType): number {
  const variables = {
    max_pods: BigInt(podLimit),
    ...(network && { default_enis: BigInt(network.interfaces), ips_per_eni: BigInt(network.addresses) }),
  };
  try {
    const result: unknown = evaluate(expression, variables);
    return (typeof result === 'bigint' ? podCount.parse(result) : undefined) ?? podLimit;
  } catch {
    return podLimit;
  }
}
