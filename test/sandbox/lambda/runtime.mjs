// One execution environment: it loads a bundle once, and is invoked over IPC.
import { flushCompileCache } from 'node:module';
import { pathToFileURL } from 'node:url';

process.on('disconnect', () => process.exit());
// An environment is killed, so it cannot leave the cache to be written when it exits.
const bundle = import(pathToFileURL(process.argv[2])).finally(flushCompileCache);

process.on('message', async ({ event, context, timeout }) => {
  try {
    const { handler } = await bundle;
    const end = Date.now() + timeout;
    const result = await handler(event, { ...context, getRemainingTimeInMillis: () => end - Date.now() });
    // Through standard output, so that the answer cannot overtake the invocation's last log lines.
    console.log(JSON.stringify({ sandboxAnswer: { result } }));
  } catch (error) {
    console.log(JSON.stringify({ sandboxAnswer: { error: error.message } }));
  }
});
