// The kubelet's own two ways of being configured: https://kubernetes.io/docs/tasks/administer-cluster/kubelet-config-file/

import * as z from 'zod';
import { makeLenient } from '../../primitives/errors.ts';
import type { KubeletSettings, Pair } from './settings.ts';
import { podCount, table, toResources, toTaints } from './settings.ts';

/** `key=value`, a taint's `key:Effect` or a threshold's `signal<amount`. What a script computes does not match. */
const ITEM = /^([\w./-]+)(?:[=<]|(?=:))([\w.:%-]*)$/;

const taint = z.object({ key: z.string(), value: z.coerce.string().default(''), effect: z.string() });

export const kubeletConfig = z
  .object({
    maxPods: podCount,
    registerWithTaints: makeLenient(z.array(taint)),
    kubeReserved: table.transform(toResources),
    systemReserved: table.transform(toResources),
    evictionHard: table.transform((pairs) => Object.fromEntries(pairs)),
  })
  .transform(({ registerWithTaints: taints = [], ...rest }): KubeletSettings => ({ ...rest, taints }));

/** Reads `--flag=value` and `--flag value`, and passes over all other words. */
export function readFlags(words: string[]): KubeletSettings[] {
  return words.map((word, index) => {
    const [flag = '', ...value] = word.split('=');
    return readFlag(flag, value.length > 0 ? value.join('=') : (words[index + 1] ?? ''));
  });
}

export function readFlag(flag: string, value: string): KubeletSettings {
  switch (flag) {
    case '--max-pods':
      return { maxPods: podCount.parse(value) };
    case '--node-labels':
      return { labels: Object.fromEntries(listPairs(value)) };
    case '--register-with-taints':
      return { taints: toTaints(listPairs(value)) };
    case '--kube-reserved':
      return { kubeReserved: toResources(listPairs(value)) };
    case '--system-reserved':
      return { systemReserved: toResources(listPairs(value)) };
    case '--eviction-hard':
      return { evictionHard: Object.fromEntries(listPairs(value)) };
    default:
      return {};
  }
}

function listPairs(list: string): Pair[] {
  return list.split(',').flatMap((item): Pair[] => {
    const [, key, value = ''] = ITEM.exec(item) ?? [];
    return key ? [[key, value]] : [];
  });
}
