import { isPresent } from '../../cluster/pod.ts';
import { defineScaleDownMethod } from './scale-down.ts';

/** The nodes whose pods request little of them. */
export const underutilization = defineScaleDownMethod('underutilization', ({ pods }) => pods.some(isPresent));
