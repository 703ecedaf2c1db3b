import type { Expander } from './expander.ts';

/** https://github.com/kubernetes/autoscaler/blob/cluster-autoscaler-release-1.34/cluster-autoscaler/expander/priority/readme.md */
export const scorePriority: Expander = ({ pools: [first] }) => -(first?.scaling.priority ?? 0);
