#!/usr/bin/env node
import { ConfigError } from '../config/config-error.ts';
import { toMessage } from '../primitives/errors.ts';
import { toPrintable } from '../text/printable.ts';
import { buildProgram } from './program.ts';

// A reader such as `head` may stop early, which is not an error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});
// The SDK is bundled, so its warning about the Node versions of its future releases does not concern our users.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

try {
  await buildProgram().parseAsync();
} catch (error) {
  console.error(error instanceof ConfigError ? error.message : `Error: ${toPrintable(toMessage(error))}`);
  process.exitCode = 1;
}
