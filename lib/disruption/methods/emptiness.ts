import { isPresent } from '../../cluster/pod.ts';
import { defineScaleDownMethod } from './scale-down.ts';

/** The nodes that have nothing to drain. */
export const emptiness = defineScaleDownMethod('emptiness', ({ pods }) => !pods.some(isPresent));
