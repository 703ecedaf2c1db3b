import { expect, test } from 'vitest';
import { Journal } from '../../../lib/cli/journal.ts';

const about = { cluster: 'prod', node: 'node-1', reason: 'spot-interruption' };
const evict = (status: string, detail?: string) => ({ ...about, action: 'evict', target: 'shop/web', status, detail });
const waiting = (detail: string) => ({ ...about, action: 'hold', status: 'held', reason: 'waiting-for-pods', detail });
const broken = (detail: string) => ({ action: 'hold', status: 'failed', reason: 'bad-input', detail });

test.each([
  ['a wait that goes on is its latest word', [waiting('a, b'), waiting('b')], [waiting('b')]],
  ['a wait that ended is dropped', [waiting('a'), evict('done')], [evict('done')]],
  ['a failure that was made good is dropped', [evict('failed', '500'), evict('done')], [evict('done')]],
  ['so is a refusal that gave way', [evict('blocked'), evict('done')], [evict('done')]],
  ['each broken event is kept', [broken('line 1'), broken('line 2')], [broken('line 1'), broken('line 2')]],
])('%s', (_name, added, kept) => {
  const journal = new Journal();
  for (const entry of added) journal.add(entry);
  expect(journal.entries).toEqual(kept);
});
