import middy from '@middy/core';
import { provideInvocation } from '../lib/lambda/invocation.ts';
import { queuePasses } from '../lib/lambda/schedule.ts';

export const handler = middy(queuePasses).use(provideInvocation());
