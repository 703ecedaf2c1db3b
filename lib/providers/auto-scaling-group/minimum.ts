import { removeTag, setMinimum, setTag } from '../../aws/group-writes.ts';
import { AWAKE_KEY, type Awake } from '../../cluster/formats/signals.ts';
import type { Group } from '../../cluster/group.ts';
import type { HeldLease } from '../../controllers/lease.ts';

export async function lowerMinimum(
  lease: HeldLease,
  { name, min, tags }: Group,
  awake: Awake,
  to: number,
): Promise<void> {
  const value = JSON.stringify(awake);
  if (!(AWAKE_KEY in tags)) await lease.write((aws) => setTag(aws, name, AWAKE_KEY, { value, propagates: false }));
  if (to < min) await lease.write((aws) => setMinimum(aws, name, to));
}

export async function restoreMinimum(
  lease: HeldLease,
  { name, min }: Group,
  to: number,
  isBack: boolean,
): Promise<void> {
  if (to > min) await lease.write((aws) => setMinimum(aws, name, to));
  if (isBack) await lease.write((aws) => removeTag(aws, name, AWAKE_KEY));
}
