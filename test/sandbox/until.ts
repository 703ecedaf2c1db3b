import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until the check gives something truthy. The limit only ends a wait that is hopeless, and tests no speed. */
export async function until<Value>(what: string, check: () => Value | Promise<Value>, limit = 90_000) {
  for (const end = Date.now() + limit; Date.now() < end; await sleep(200)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`Gave up waiting until ${what}`);
}
