import * as z from 'zod';
import type { PersistentVolumeClaim, ScalingData } from '../cluster/scaling-data.ts';
import { type LabelSelector, OLD_ZONE_LABEL, ZONE_LABEL } from '../cluster/selector.ts';
import type { Kube } from './client.ts';
import { nodeSelector, strings } from './fields.ts';

// https://github.com/kubernetes/kubernetes/blob/release-1.34/pkg/scheduler/framework/plugins/volumezone/volume_zone.go

const STORAGE = '/apis/storage.k8s.io/v1';
const EBS_DRIVER = 'ebs.csi.aws.com';
const ZONE_LABELS = [ZONE_LABEL, OLD_ZONE_LABEL];

const named = z.object({ name: z.string() });

const apiClaim = z.object({
  metadata: named.extend({ namespace: z.string(), deletionTimestamp: z.string().optional() }),
  spec: z.object({
    volumeName: z.string().optional(),
    storageClassName: z.string().optional(),
    accessModes: z.array(z.string()).default([]),
  }),
});

const apiVolume = z.object({
  metadata: named.extend({ labels: strings }),
  spec: z.object({
    csi: z.object({ driver: z.string() }).optional(),
    awsElasticBlockStore: z.object({}).optional(),
    nodeAffinity: z.object({ required: nodeSelector.optional() }).optional(),
  }),
});

const topology = z.object({
  matchLabelExpressions: z.array(z.object({ key: z.string(), values: z.array(z.string()) })).default([]),
});
const apiClass = z.object({
  metadata: named,
  provisioner: z.string(),
  volumeBindingMode: z.string().optional(),
  allowedTopologies: z.array(topology).default([]),
});

const csiNode = z.object({
  metadata: named,
  spec: z.object({
    drivers: z.array(named.extend({ allocatable: z.object({ count: z.number().optional() }).optional() })).nullish(),
  }),
});

type Whereabouts = Pick<PersistentVolumeClaim, 'places' | 'driver' | 'unmodelled'>;

/** Every claim, with where its volume is or can be made. */
export async function listPersistentVolumeClaims(kube: Kube): Promise<PersistentVolumeClaim[]> {
  const [claims, volumes, classes] = await Promise.all([
    kube.list('/api/v1/persistentvolumeclaims', apiClaim),
    kube.list('/api/v1/persistentvolumes', apiVolume),
    kube.list(`${STORAGE}/storageclasses`, apiClass),
  ]);
  const bound = new Map(volumes.map((volume) => [volume.metadata.name, locateVolume(volume)]));
  const unbound = new Map(classes.map((each) => [each.metadata.name, locateClass(each)]));
  return claims.map(({ metadata: { namespace, name, deletionTimestamp }, spec }) => {
    const { volumeName, storageClassName = '', accessModes } = spec;
    const whereabouts = volumeName
      ? (bound.get(volumeName) ?? toUnmodelled('has lost its volume'))
      : (unbound.get(storageClassName) ?? toUnmodelled('is not bound, and has no storage class'));
    const exclusive = accessModes.includes('ReadWriteOncePod');
    return { namespace, name, exclusive, ...whereabouts, ...(deletionTimestamp && { unmodelled: 'is being deleted' }) };
  });
}

export async function listAttachLimits(kube: Kube): Promise<ScalingData['attachLimits']> {
  return (await kube.list(`${STORAGE}/csinodes`, csiNode)).map(({ metadata, spec }) => ({
    node: metadata.name,
    limits: Object.fromEntries(
      (spec.drivers ?? []).flatMap(({ name, allocatable }) =>
        allocatable?.count === undefined ? [] : [[name, allocatable.count]],
      ),
    ),
  }));
}

function toUnmodelled(unmodelled: string): Whereabouts {
  return { places: [], unmodelled };
}

function locateVolume({ metadata: { labels }, spec }: z.output<typeof apiVolume>): Whereabouts {
  // A volume's zone labels bind only nodes that have such a label themselves.
  const zoneless: LabelSelector = ZONE_LABELS.map((key) => ({ key, operator: 'DoesNotExist', values: [] }));
  const byLabel = ZONE_LABELS.flatMap((label) => labels[label] ?? []).map((zones) => [
    ...ZONE_LABELS.map((key) => [{ key, operator: 'In', values: zones.split('__') }]),
    zoneless,
  ]);
  const required = spec.nodeAffinity?.required;
  return {
    places: required ? [required, ...byLabel] : byLabel,
    driver: spec.awsElasticBlockStore ? EBS_DRIVER : spec.csi?.driver,
  };
}

function locateClass({ provisioner, volumeBindingMode, allowedTopologies }: z.output<typeof apiClass>): Whereabouts {
  if (volumeBindingMode !== 'WaitForFirstConsumer') return toUnmodelled('is not bound yet');
  if (provisioner === 'kubernetes.io/no-provisioner') return toUnmodelled('waits for a volume that is made by hand');
  const terms = allowedTopologies.map((each) =>
    each.matchLabelExpressions.map((label) => ({ ...label, operator: 'In' })),
  );
  return {
    places: terms.length > 0 ? [terms] : [],
    driver: provisioner === 'kubernetes.io/aws-ebs' ? EBS_DRIVER : provisioner,
  };
}
