import type { Kubelet } from '../cluster/launch.ts';
import type { Taint } from '../cluster/node.ts';
import { amountOf } from '../cluster/quantity.ts';
import type { Resources } from '../cluster/resources.ts';

type Pair = [key: string, value: string];

/**
 * The kubelet's settings, as bootstrap.sh, nodeadm, eksctl and Bottlerocket take them. A script is not run, so a value
 * that it computes is left out.
 */
export function kubeletIn(userData: string): Kubelet {
  const text = userData.replace(/^\s*#.*$/gm, '');
  const maxPods = [...text.matchAll(/(?:--max-pods[= ]|\bmaxPods"?: *|^\s*"?max-pods"? *= *|\bMAX_PODS=)"?(\d+)/gm)].at(
    -1,
  )?.[1];
  return {
    labels: Object.fromEntries([...listed(text, '--node-labels[= ]|NODE_LABELS='), ...table(text, 'node-labels')]),
    taints: [...listed(text, '--register-with-taints[= ]|NODE_TAINTS='), ...table(text, 'node-taints')].flatMap(
      taintOf,
    ),
    maxPods: maxPods === undefined ? undefined : Number(maxPods),
    kubeReserved: resourcesOf([
      ...listed(text, '--kube-reserved[= ]'),
      ...block(text, 'kubeReserved'),
      ...table(text, 'kube-reserved'),
    ]),
    systemReserved: resourcesOf([
      ...listed(text, '--system-reserved[= ]'),
      ...block(text, 'systemReserved'),
      ...table(text, 'system-reserved'),
    ]),
  };
}

/** From `a=1,b=2` after a flag. A taint may be `key:Effect`, without a value. */
function listed(text: string, flag: string): Pair[] {
  return [...text.matchAll(new RegExp(`(?:${flag})\\\\?["']?([^\\s"'\\\\]+)`, 'g'))]
    .flatMap(([, list = '']) => list.split(','))
    .flatMap((item) => pairsIn(item, /^([\w./-]+)(?:=|(?=:))([\w.:-]*)$/g));
}

/** From a table of Bottlerocket's TOML. */
function table(text: string, name: string): Pair[] {
  const body = new RegExp(`^\\s*\\[settings\\.kubernetes\\.${name}\\]\\s*$((?:\\n(?!\\s*\\[).*)*)`, 'm').exec(
    text.replaceAll('\r', ''),
  )?.[1];
  return pairsIn(body ?? '', /^\s*["']?([\w./-]+)["']? *= *\[?["']([\w.:-]*)["']/gm);
}

/** From the lines that are indented under a key of nodeadm's YAML. */
function block(text: string, key: string): Pair[] {
  const body = new RegExp(`^( *)${key}:\\s*?((?:\\n\\1 +.*)*)$`, 'm').exec(text.replaceAll('\r', ''))?.[2];
  return pairsIn(body ?? '', /^ *([\w-]+): *["']?([\w.]+)/gm);
}

function pairsIn(text: string, pattern: RegExp): Pair[] {
  return [...text.matchAll(pattern)].map(([, key = '', value = '']) => [key, value]);
}

function taintOf([key, rest]: Pair): Taint[] {
  const [value, effect] = rest.split(':');
  return effect ? [{ key, value, effect }] : [];
}

function resourcesOf(pairs: Pair[]): Resources {
  const amounts = pairs.flatMap(([name, text]) => {
    const amount = amountOf(name, text);
    return amount === undefined ? [] : [[name, amount]];
  });
  return Object.fromEntries(amounts);
}
