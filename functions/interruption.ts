import middy from '@middy/core';
import { handleInterruptions } from '../lib/lambda/interruption.ts';
import { provideInvocation } from '../lib/lambda/invocation.ts';

export const handler = middy(handleInterruptions).use(provideInvocation());
