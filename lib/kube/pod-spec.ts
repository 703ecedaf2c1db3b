import * as z from 'zod';
import {
  DEFAULT_SCHEDULER,
  type HostPort,
  type PodRequirements,
  type PodTerm,
  type Spread,
  tolerationSchema,
} from '../cluster/pod-requirements.ts';
import { type Labels, toSelector } from '../cluster/selector.ts';
import { labelSelector, nodeSelector, quantities, strings } from './fields.ts';
import { isSidecar, requested, sumRequests } from './requests.ts';

const present = z.object({}).optional();

const container = z.object({
  name: z.string(),
  resources: requested,
  restartPolicy: z.string().optional(),
  ports: z
    .array(
      z.object({
        containerPort: z.number(),
        hostPort: z.number().optional(),
        hostIP: z.string().optional(),
        protocol: z.string().default('TCP'),
      }),
    )
    .default([]),
});

const podTerm = z.object({
  labelSelector: labelSelector.optional(),
  namespaces: z.array(z.string()).default([]),
  namespaceSelector: labelSelector.optional(),
  topologyKey: z.string(),
});
const podAffinity = z.object({ requiredDuringSchedulingIgnoredDuringExecution: z.array(podTerm).optional() });

const spreadConstraint = z.object({
  labelSelector: labelSelector.optional(),
  matchLabelKeys: z.array(z.string()).default([]),
  topologyKey: z.string(),
  maxSkew: z.number(),
  minDomains: z.number().default(1),
  whenUnsatisfiable: z.string(),
  nodeAffinityPolicy: z.string().default('Honor'),
  nodeTaintsPolicy: z.string().default('Ignore'),
});

const volume = z.object({
  name: z.string(),
  persistentVolumeClaim: z.object({ claimName: z.string() }).optional(),
  ephemeral: present,
  hostPath: present,
  emptyDir: z.object({ medium: z.string().optional() }).optional(),
  awsElasticBlockStore: present,
  iscsi: present,
  rbd: present,
});

/** The spec of a pod, or of a template for pods. */
export const podSpec = z.object({
  nodeName: z.string().optional(),
  priority: z.number().default(0),
  terminationGracePeriodSeconds: z.number().default(30),
  schedulerName: z.string().default(DEFAULT_SCHEDULER),
  hostNetwork: z.boolean().default(false),
  containers: z.array(container),
  initContainers: z.array(container).default([]),
  resources: z.object({ requests: quantities }).optional(),
  overhead: quantities,
  nodeSelector: strings,
  tolerations: z.array(tolerationSchema).default([]),
  affinity: z
    .object({
      nodeAffinity: z.object({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelector.optional() }).optional(),
      podAffinity: podAffinity.optional(),
      podAntiAffinity: podAffinity.optional(),
    })
    .default({}),
  topologySpreadConstraints: z.array(spreadConstraint).default([]),
  volumes: z.array(volume).default([]),
  schedulingGates: z.array(z.unknown()).default([]),
  resourceClaims: z.array(z.unknown()).default([]),
  workloadRef: present,
});
export type PodSpec = z.output<typeof podSpec>;

export function readRequirements(spec: PodSpec, namespace: string, labels: Labels): PodRequirements {
  const { nodeAffinity, podAffinity: together, podAntiAffinity: apart } = spec.affinity;
  const readTerms = (affinity: z.output<typeof podAffinity> | undefined): PodTerm[] =>
    (affinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map(({ labelSelector: selector, ...term }) => ({
      ...term,
      selector,
      namespaces: term.namespaces.length > 0 || term.namespaceSelector ? term.namespaces : [namespace],
    }));
  return {
    requests: sumRequests(spec),
    nodeSelector: toSelector(spec.nodeSelector),
    nodeTerms: nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution,
    tolerations: spec.tolerations,
    hostPorts: listHostPorts(spec),
    spread: spec.topologySpreadConstraints
      .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule')
      .map((constraint) => toSpread(constraint, namespace, labels)),
    affinity: readTerms(together),
    antiAffinity: readTerms(apart),
    scheduler: spec.schedulerName,
    unmodelled: findUnmodelled(spec),
  };
}

function listHostPorts({ containers, initContainers, hostNetwork }: PodSpec): HostPort[] {
  const ports = [...containers, ...initContainers.filter(isSidecar)].flatMap((each) => each.ports);
  return ports.flatMap(({ containerPort, hostPort, hostIP, protocol }) => {
    const port = hostPort || (hostNetwork ? containerPort : 0);
    return port > 0 ? [{ port, protocol, address: hostIP === '0.0.0.0' ? undefined : hostIP }] : [];
  });
}

function toSpread(constraint: z.output<typeof spreadConstraint>, namespace: string, labels: Labels): Spread {
  const { topologyKey, maxSkew, minDomains, matchLabelKeys } = constraint;
  const own = toSelector(labels).filter(({ key }) => matchLabelKeys.includes(key));
  const selector = constraint.labelSelector && [...constraint.labelSelector, ...own];
  return {
    // Here, and nowhere else, the scheduler takes an empty selector to match no pod.
    term: { selector: selector?.length ? selector : undefined, namespaces: [namespace], topologyKey },
    maxSkew,
    minDomains,
    honorsAffinity: constraint.nodeAffinityPolicy === 'Honor',
    honorsTaints: constraint.nodeTaintsPolicy === 'Honor',
  };
}

function findUnmodelled({ resourceClaims, workloadRef, volumes, tolerations }: PodSpec): string | undefined {
  if (resourceClaims.length > 0) return 'a dynamic resource claim';
  if (workloadRef) return 'gang scheduling';
  const disk = volumes.find(({ awsElasticBlockStore, iscsi, rbd }) => awsElasticBlockStore ?? iscsi ?? rbd);
  if (disk) return `the disk ${disk.name}, which has no claim`;
  const odd = tolerations.find(({ operator }) => operator && operator !== 'Equal' && operator !== 'Exists');
  return odd && `a toleration with the operator ${odd.operator}`;
}
