import * as z from 'zod';
import type { Kube } from './client.ts';
import { strings } from './fields.ts';

const ANNOTATION = 'service.beta.kubernetes.io/aws-load-balancer';

/** Auto Mode's load balancers have pods as their targets unless they are told otherwise. */
const AUTO_MODE_CLASS = 'eks.amazonaws.com/nlb';

// https://kubernetes-sigs.github.io/aws-load-balancer-controller/latest/guide/service/nlb
const reachesInstances = z
  .object({
    metadata: z.object({ annotations: strings }),
    spec: z.object({
      loadBalancerClass: z.string().optional(),
      ports: z.array(z.object({ nodePort: z.number().optional() })).default([]),
    }),
  })
  .transform(({ metadata: { annotations }, spec }) => {
    const isIpByDefault = annotations[`${ANNOTATION}-type`] === 'nlb-ip' || spec.loadBalancerClass === AUTO_MODE_CLASS;
    const targets = annotations[`${ANNOTATION}-nlb-target-type`] ?? (isIpByDefault ? 'ip' : 'instance');
    return targets !== 'ip' && spec.ports.some(({ nodePort }) => nodePort);
  });

/** Whether load balancers may have instances as targets. Those of Ingresses do so through a Service's node port too. */
export async function hasInstanceTargets(kube: Kube): Promise<boolean> {
  return (await kube.list('/api/v1/services', reachesInstances, { resourceVersion: '0' })).includes(true);
}
