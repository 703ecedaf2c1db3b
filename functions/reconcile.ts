import middy from '@middy/core';
import { provideInvocation } from '../lib/lambda/invocation.ts';
import { handleWork } from '../lib/lambda/reconcile.ts';

export const handler = middy(handleWork).use(provideInvocation());
