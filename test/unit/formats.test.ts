import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { encodeDeploymentState, readDeploymentState } from '../../lib/cluster/formats/deployment-state.ts';
import { encodeRecord, readRecord } from '../../lib/cluster/formats/drain-record.ts';
import { encodePoolState, readPoolState } from '../../lib/cluster/formats/pool-state.ts';
import { decodeWork, encodeWork } from '../../lib/cluster/formats/work.ts';
import { decodeSnapshot, encodeSnapshot } from '../../lib/cluster/snapshot.ts';
import { loadConfig } from '../../lib/config/load.ts';
import { readPauses } from '../../lib/controllers/observe/pauses.ts';
import { toDeploymentKey, toStateKey } from '../../lib/kube/state.ts';
import { previewAll } from '../../lib/planner/preview.ts';
import { cluster, node } from './builders.ts';

// What version 1 stores. These files are never edited: a later format gets a folder of its own.
const sample = (name: string) => readFileSync(`test/formats/1/${name}`, 'utf8');
const expectWhole = (written: string, stored: string) => expect(JSON.parse(written)).toMatchObject(JSON.parse(stored));

test('the configuration opens', async () => {
  const { clusters, selectors, notifications } = await loadConfig('test/formats/1/poolkeeper.yaml');
  expect([clusters.length, selectors.length, notifications.length]).toEqual([2, 1, 3]);
  expect(clusters[0]).toMatchObject({ mode: 'enforce', pools: [{ name: 'rolled' }], workloads: [{ max: 20 }] });
});

test("a node's annotation opens whole", () => {
  const drain = sample('node-annotation.json');
  expectWhole(encodeRecord(readRecord(node({ drain, instanceId: JSON.parse(drain).instanceId }))), drain);
});

test('the ConfigMap opens whole, under the same keys', () => {
  const { data } = JSON.parse(sample('config-map.json'));
  const [pool, own] = [data[toStateKey('general')], data[toDeploymentKey('acme')]];
  expectWhole(encodePoolState(readPoolState(pool, 'general')), pool);
  expectWhole(encodeDeploymentState(readDeploymentState(own)), own);
  expect(readPauses(data, { owner: 'acme' }).map(({ covers }) => covers)).toEqual([
    'released',
    'interruptions',
    'voluntary',
  ]);
});

test.each(JSON.parse(sample('queued-work.json')))('a queued $type opens whole', (work) => {
  expectWhole(encodeWork(decodeWork(JSON.stringify(work))), JSON.stringify(work));
});

test('a snapshot opens whole, and leads to the same decision', () => {
  const snapshot = decodeSnapshot(sample('snapshot.json'), 'The sample');
  const config = cluster({}, { scaling: true, pools: [{ name: 'general', autoScalingGroup: 'general' }] });
  expectWhole(encodeSnapshot(snapshot), sample('snapshot.json'));
  expect(previewAll(snapshot, config, snapshot.takenAt).filter(({ action }) => action === 'grow')).toMatchObject([
    { size: { from: 1, to: 2 } },
  ]);
});
