import { expect, test } from 'vitest';
import { apiPod } from '../../../lib/kube/api-pod.ts';

const metadata = { namespace: 'shop', name: 'web', uid: '1', creationTimestamp: '2026-01-01T00:00:00Z' };
const using = (cpu: string, restartPolicy?: string) => ({
  name: 'app',
  resources: { requests: { cpu } },
  restartPolicy,
});
const resized = { containerStatuses: [{ name: 'app', resources: { requests: { cpu: '2' } } }] };

test.each([
  ['containers add up', { containers: [using('1'), using('2')] }, {}, 3000],
  ['an init container can be the peak', { initContainers: [using('4')] }, {}, 4000],
  ['a sidecar runs beside the containers', { initContainers: [using('2', 'Always')] }, {}, 3000],
  [
    'and beside later init containers only',
    { initContainers: [using('5'), using('2', 'Always'), using('4')] },
    {},
    6000,
  ],
  [
    "the pod's own figure replaces theirs, before overhead",
    { resources: { requests: { cpu: '8' } }, overhead: { cpu: '250m' } },
    {},
    8250,
  ],
  ['a limit stands in for a request', { containers: [{ name: 'app', resources: { limits: { cpu: '3' } } }] }, {}, 3000],
  ['a container that is shrinking holds what it had', {}, resized, 2000],
  [
    'one that cannot grow does not hold what it wants',
    { containers: [using('9')] },
    { ...resized, conditions: [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }] },
    2000,
  ],
])('%s', (_rule, spec, status, cpu) => {
  expect(apiPod.parse({ metadata, spec: { containers: [using('1')], ...spec }, status }).requirements.requests).toEqual(
    {
      cpu,
      pods: 1,
    },
  );
});

test('a gated pod is not one that the scheduler has given up on', () => {
  const since = (reason: string) =>
    apiPod.parse({
      metadata,
      spec: { containers: [] },
      status: { conditions: [{ type: 'PodScheduled', status: 'False', reason }] },
    }).unschedulableSince;
  expect([since('SchedulingGated'), since('Unschedulable')]).toEqual([
    undefined,
    Date.parse(metadata.creationTimestamp),
  ]);
});

test.each([
  ['Running', [{ type: 'Ready', status: 'True' }], undefined],
  ['Running', [{ type: 'Ready', status: 'False' }], true],
  ['Pending', [], true],
])('a bound pod that is %s with %j is unready: %s', (phase, conditions, expected) => {
  const spec = { nodeName: 'a', containers: [using('1')] };

  expect(apiPod.parse({ metadata, spec, status: { phase, conditions } }).isUnready).toBe(expected);
});

test.each([
  ['12345', 'Unschedulable', 12345],
  ['opaque', 'Unschedulable', undefined],
  ['12345', 'SchedulingGated', undefined],
])('the resourceVersion %s of a pod that is %s gives it the place %s', (resourceVersion, reason, place) => {
  const status = { conditions: [{ type: 'PodScheduled', status: 'False', reason }] };
  const pod = apiPod.parse({ metadata: { ...metadata, resourceVersion }, spec: { containers: [] }, status });
  expect(pod.resourceVersion).toBe(place);
});
