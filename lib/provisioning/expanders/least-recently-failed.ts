import type { Expander } from './expander.ts';

/**
 * A pool that has failed these pods goes behind those that have not. Otherwise a few failing pools could take turns
 * for ever, each one's backoff ending before the last had had its try.
 */
export const scoreFailure: Expander = ({ failedAt }) => failedAt;
