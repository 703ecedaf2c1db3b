import { Logger } from '@aws-lambda-powertools/logger';
import type { MiddlewareObj } from '@middy/core';
import type { Context } from 'aws-lambda';
import type { ClusterConfig } from '../config/schema.ts';
import { listSettings } from '../config/settings.ts';
import { startTimeLimit } from '../controllers/time-limit.ts';
import type { Measure } from '../planner/metrics.ts';
import type { Entry } from '../planner/plan.ts';
import { Cached } from '../primitives/cached.ts';
import { toMessage } from '../primitives/errors.ts';
import { SECOND } from '../primitives/time.ts';
import { logEntry } from '../report/log.ts';
import { publishMetrics } from '../report/metrics.ts';
import { type Deployment, loadDeployment } from './deployment.ts';

/** Kept back from the function's timeout, so that what is finished is acknowledged even when one cluster hangs. */
const TIME_TO_SETTLE = 3 * SECOND;

export interface Invocation extends Deployment {
  deadline: number;
  /** Ends every call at the deadline. */
  signal: AbortSignal;
  entries: Entry[];
  measures: Measure[];
  /** Those that it has worked on, which tells which selector covers each. */
  clusters: ClusterConfig[];
  report(entry: Entry): void;
}

export type InvocationContext = Context & { invocation: Invocation };

/** Gives the handler its configuration, queues and reporting, and publishes the metrics however it ends. */
export function provideInvocation(
  /** What sets off a write that no event has. */ trigger = 'schedule',
): MiddlewareObj<unknown, unknown, Error, InvocationContext> {
  const logger = new Logger({ serviceName: 'poolkeeper' });
  const deployment = new Cached(loadDeployment);
  const finish = ({ invocation }: Partial<InvocationContext>): void => {
    if (!invocation) return;
    const { name, entries, measures, config, clusters } = invocation;
    publishMetrics(name, entries, measures, [...listSettings(config), ...clusters]);
  };
  return {
    before: async ({ context }) => {
      logger.addContext(context);
      const entries: Entry[] = [];
      const remaining = context.getRemainingTimeInMillis();
      const length = Math.max(remaining - TIME_TO_SETTLE, remaining / 2);
      context.invocation = {
        deadline: Date.now() + length,
        signal: startTimeLimit(length),
        ...(await deployment.get()),
        entries,
        measures: [],
        clusters: [],
        report: (entry) => {
          entries.push(entry);
          logEntry(logger, entry, trigger);
        },
      };
    },
    after: ({ context }) => finish(context),
    onError: ({ context, error }) => {
      logger.error('The invocation failed', { detail: toMessage(error) });
      finish(context);
    },
  };
}
