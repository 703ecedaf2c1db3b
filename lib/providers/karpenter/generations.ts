import * as z from 'zod';
import { getLabel, type Labels } from '../../cluster/selector.ts';
import { instant } from '../../primitives/time.ts';

export const KARPENTER_GROUP = 'karpenter.sh';
export const CLASS_GROUP = 'karpenter.k8s.aws';

/** Karpenter's two sets of kinds, newest first. One release installs both. Their versions come from discovery. */
export const GENERATIONS = [
  {
    // v1beta1 and v1
    pool: { kind: 'NodePool', resource: 'nodepools' },
    claim: { kind: 'NodeClaim', resource: 'nodeclaims' },
    nodeClass: { kind: 'EC2NodeClass', resource: 'ec2nodeclasses' },
    label: 'karpenter.sh/nodepool',
    limitsAt: ['limits'],
    poolClassAt: ['template', 'spec', 'nodeClassRef'],
    claimClassAt: ['nodeClassRef'],
  },
  {
    // v1alpha5
    pool: { kind: 'Provisioner', resource: 'provisioners' },
    claim: { kind: 'Machine', resource: 'machines' },
    nodeClass: { kind: 'AWSNodeTemplate', resource: 'awsnodetemplates' },
    label: 'karpenter.sh/provisioner-name',
    limitsAt: ['limits', 'resources'],
    poolClassAt: ['providerRef'],
    claimClassAt: ['machineTemplateRef'],
  },
] as const;
export type Generation = (typeof GENERATIONS)[number];

export const KARPENTER_KINDS = GENERATIONS.map(({ pool }) => pool.kind);

export const karpenterPoolSchema = z.object({ kind: z.enum(KARPENTER_KINDS), name: z.string() });
export type KarpenterPool = z.output<typeof karpenterPoolSchema>;

export const nodeClaimSchema = z.object({
  name: z.string(),
  uid: z.string(),
  pool: karpenterPoolSchema,
  nodeClass: z.string().optional(),
  instanceId: z.string().optional(),
  deletedAt: instant.optional(),
});
export type NodeClaim = z.output<typeof nodeClaimSchema>;

export const nodeClassSchema = z.object({
  /** The kind of pool that can refer to it. */
  of: z.enum(KARPENTER_KINDS),
  name: z.string(),
  uid: z.string(),
  owner: z.string().optional(),
});

export function findGeneration(kind: string): Generation | undefined {
  return GENERATIONS.find(({ pool }) => pool.kind === kind);
}

/** The pool that a node's labels or an instance's tags name. */
export function findKarpenterPool(labels: Labels): KarpenterPool | undefined {
  return GENERATIONS.flatMap(({ pool: { kind }, label }) => {
    const name = getLabel(labels, label);
    return name === undefined ? [] : { kind, name };
  })[0];
}

export function isSamePool(a: { kind: string; name: string } | undefined, b: { kind: string; name: string }): boolean {
  return a?.kind === b.kind && a.name === b.name;
}
