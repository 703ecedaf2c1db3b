import { sumBy } from '../../primitives/collections.ts';
import { POOL_SIZE } from './autoscaler-flags.ts';
import type { Translation } from './translation.ts';

const RANGE = /^(\d{1,9}):(\d{1,9})$/;

/** Cluster Autoscaler's limits on the whole cluster. */
export function carryLimits(translation: Translation): void {
  const nodes = translation.take('max-nodes-total', POOL_SIZE)?.value;
  if (nodes === 0) translation.leave('--max-nodes-total', 'it sets no limit');
  else if (nodes) translation.carry('--max-nodes-total', 'scaling.limits.nodes', nodes);

  const cores = readMaximum(translation, '--cores-total', translation.takeAll('cores-total').slice(-1));
  if (cores !== undefined) translation.carry('--cores-total', 'scaling.limits.cpu', cores);
  // Its help says gigabytes, and its code multiplies by 1024 three times.
  const memory = readMaximum(translation, '--memory-total', translation.takeAll('memory-total').slice(-1));
  if (memory !== undefined) translation.carry('--memory-total', 'scaling.limits.memory', `${memory}Gi`);

  const ranges = translation.takeAll('gpu-total').map((text) => text.slice(text.indexOf(':') + 1));
  const gpus = readMaximum(translation, '--gpu-total', ranges);
  if (gpus === undefined) return;
  translation.carry('--gpu-total', 'scaling.limits.gpu', gpus);
  translation.leave('the types of --gpu-total', 'scaling.limits.gpu is the sum, and counts GPUs of every type');
}

/** The sum of the maximums of some ranges, each `MIN:MAX`. */
function readMaximum(translation: Translation, setting: string, texts: string[]): number | undefined {
  const ranges = texts.map((text) => RANGE.exec(text));
  if (ranges.includes(null)) translation.leave(setting, 'its value is not a minimum and a maximum');
  if (ranges.includes(null) || ranges.length === 0) return undefined;
  if (ranges.some((range) => Number(range?.[1]) > 0))
    translation.leave(`the minimum of ${setting}`, 'limits are maximums only');
  return sumBy(ranges, (range) => Number(range?.[2]));
}
