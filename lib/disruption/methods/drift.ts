import { findDrift } from '../drift.ts';
import { defineReplacingMethod } from './replacing.ts';

/** https://karpenter.sh/docs/concepts/disruption/#drift */
export const drift = defineReplacingMethod('drift', findDrift);
