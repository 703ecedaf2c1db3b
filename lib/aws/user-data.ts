import type { Kubelet } from '../cluster/launch.ts';
import type { Taint } from '../cluster/node.ts';
import { parseQuantity } from '../cluster/quantity.ts';
import type { Resources } from '../cluster/resources.ts';

type Pair = [key: string, value: string];

/**
 * The kubelet's settings, as bootstrap.sh, nodeadm, eksctl and Bottlerocket take them. A script is not run, so a value
 * that it computes is left out.
 */
export function parseKubelet(userData: string): Kubelet {
  const text = userData.replace(/^\s*#.*$/gm, '');
  const maxPods = [...text.matchAll(/(?:--max-pods[= ]|\bmaxPods"?: *|^\s*"?max-pods"? *= *|\bMAX_PODS=)"?(\d+)/gm)].at(
    -1,
  )?.[1];
  return {
    labels: Object.fromEntries([
      ...readList(text, '--node-labels[= ]|NODE_LABELS='),
      ...readTable(text, 'node-labels'),
    ]),
    taints: [...readList(text, '--register-with-taints[= ]|NODE_TAINTS='), ...readTable(text, 'node-taints')].flatMap(
      parseTaint,
    ),
    maxPods: maxPods === undefined ? undefined : Number(maxPods),
    kubeReserved: toResources([
      ...readList(text, '--kube-reserved[= ]'),
      ...block(text, 'kubeReserved'),
      ...readTable(text, 'kube-reserved'),
    ]),
    systemReserved: toResources([
      ...readList(text, '--system-reserved[= ]'),
      ...block(text, 'systemReserved'),
      ...readTable(text, 'system-reserved'),
    ]),
  };
}

/** From `a=1,b=2` after a flag. A taint may be `key:Effect`, without a value. */
function readList(text: string, flag: string): Pair[] {
  return [...text.matchAll(new RegExp(`(?:${flag})\\\\?["']?([^\\s"'\\\\]+)`, 'g'))]
    .flatMap(([, list = '']) => list.split(','))
    .flatMap((item) => parsePairs(item, /^([\w./-]+)(?:=|(?=:))([\w.:-]*)$/g));
}

/** From a table of Bottlerocket's TOML. */
function readTable(text: string, name: string): Pair[] {
  const body = new RegExp(`^\\s*\\[settings\\.kubernetes\\.${name}\\]\\s*$((?:\\n(?!\\s*\\[).*)*)`, 'm').exec(
    text.replaceAll('\r', ''),
  )?.[1];
  return parsePairs(body ?? '', /^\s*["']?([\w./-]+)["']? *= *\[?["']([\w.:-]*)["']/gm);
}

/** From the lines that are indented under a key of nodeadm's YAML. */
function block(text: string, key: string): Pair[] {
  const body = new RegExp(`^( *)${key}:\\s*?((?:\\n\\1 +.*)*)$`, 'm').exec(text.replaceAll('\r', ''))?.[2];
  return parsePairs(body ?? '', /^ *([\w-]+): *["']?([\w.]+)/gm);
}

function parsePairs(text: string, pattern: RegExp): Pair[] {
  return [...text.matchAll(pattern)].map(([, key = '', value = '']) => [key, value]);
}

function parseTaint([key, rest]: Pair): Taint[] {
  const [value, effect] = rest.split(':');
  return effect ? [{ key, value, effect }] : [];
}

function toResources(pairs: Pair[]): Resources {
  const amounts = pairs.flatMap(([name, text]) => {
    const amount = parseQuantity(name, text);
    return amount === undefined ? [] : [[name, amount]];
  });
  return Object.fromEntries(amounts);
}
