import middy from '@middy/core';
import { provideInvocation } from '../lib/lambda/invocation.ts';
import { replayEvents } from '../lib/lambda/replay.ts';

export const handler = middy(replayEvents).use(provideInvocation('replay'));
