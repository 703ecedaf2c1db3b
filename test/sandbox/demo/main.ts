import { ensurePrograms, HOW_TO_GET, isCi } from '../programs.ts';
import { runLive } from './live.ts';
import { runRecorded } from './recorded.ts';

const found = ensurePrograms();
if ('programs' in found) {
  await runLive(found.programs, { record: process.argv.includes('--record') });
} else if (isCi()) {
  console.error(`The sandbox lacks ${found.missing.join(', ')}. ${HOW_TO_GET}`);
  process.exitCode = 1;
} else {
  console.log(
    `The live run needs ${found.missing.join(', ')}, so this replays the event against a recorded cluster.\n`,
  );
  process.exitCode = await runRecorded();
  console.log(`\nFor the live run: ${HOW_TO_GET}`);
}
