import { expect, test } from 'vitest';
import { parseKubelet } from '../../../lib/aws/user-data.ts';

const EXPECTED = {
  labels: { team: 'shop', 'example.com/tier': 'web' },
  taints: [
    { key: 'dedicated', value: 'shop', effect: 'NoSchedule' },
    { key: 'spot', value: '', effect: 'NoExecute' },
  ],
  maxPods: 58,
  kubeReserved: { cpu: 250, memory: 2 ** 30 },
  systemReserved: {},
};

const FORMS = {
  'bootstrap.sh': `#!/bin/bash
# --max-pods=1
/etc/eks/bootstrap.sh prod --use-max-pods false --kubelet-extra-args \\
  '--node-labels=team=shop,zone=$ZONE,example.com/tier=web --register-with-taints=dedicated=shop:NoSchedule,spot:NoExecute --max-pods=58 --kube-reserved cpu=250m,memory=1Gi'`,
  nodeadm: `kind: NodeConfig
spec:
  kubelet:
    config:
      kubeReserved:
        cpu: 250m
        memory: "1Gi"
      maxPods: 58
    flags:
      - "--node-labels=team=shop,example.com/tier=web"
      - --register-with-taints=dedicated=shop:NoSchedule,spot=:NoExecute`,
  Bottlerocket: `[settings.kubernetes]
"max-pods" = 58

[settings.kubernetes.node-labels]
team = "shop"
"example.com/tier" = "web"

[settings.kubernetes.node-taints]
dedicated = "shop:NoSchedule"
spot = [":NoExecute"]
[settings.kubernetes.kube-reserved]
cpu = "250m"
memory = "1Gi"`,
};

test.each(Object.entries(FORMS))("the kubelet's settings are read from %s, with either line ending", (_form, text) => {
  expect(parseKubelet(text)).toEqual(EXPECTED);
  expect(parseKubelet(text.replaceAll('\n', '\r\n'))).toEqual(EXPECTED);
});

test("eksctl's variables are read too", () => {
  expect(parseKubelet('content: |\n  NODE_LABELS=team=shop\n  NODE_TAINTS=\n  MAX_PODS=20')).toMatchObject({
    labels: { team: 'shop' },
    taints: [],
    maxPods: 20,
  });
});
