import type { Expander } from './expander.ts';

/** https://github.com/kubernetes/autoscaler/blob/master/cluster-autoscaler/expander/priority/readme.md */
export const scorePriority: Expander = ({ pools: [first] }) => -(first?.scaling.priority ?? 0);
