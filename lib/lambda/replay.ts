import * as z from 'zod';
import { listSettings } from '../config/settings.ts';
import { takeIntents } from '../controllers/events.ts';
import { reconcileCluster } from '../controllers/pass.ts';
import { applyForce, findSources, readSources } from '../interruption/event-input.ts';
import { type Plan, toPlan } from '../planner/plan.ts';
import { InputError, parseAs, parseJson } from '../primitives/errors.ts';
import type { InvocationContext } from './invocation.ts';
import { runTask } from './run.ts';

const apply = z.boolean().default(false);
const eventsRequest = z.strictObject({ events: z.array(z.unknown()), apply, force: z.boolean().default(false) });
const passRequest = z.strictObject({ pass: z.string({ error: "expected a cluster's name" }), apply });

/** Takes `{ events, apply, force }`, `{ pass, apply }`, or a bare event, which is previewed. The work queue does the rest. */
export async function replayEvents(given: unknown, { invocation }: InvocationContext): Promise<Plan> {
  // A payload that is quoted once too often arrives as text.
  const payload = typeof given === 'string' ? parseJson(given, 'The request') : given;
  const has = (key: string): boolean => typeof payload === 'object' && payload !== null && key in payload;
  if (has('pass')) {
    const request = parseAs(passRequest, payload, 'The request');
    return runTask(invocation, request, async (run) => {
      const cluster = await run.registry.findByName(request.pass);
      const known = run.registry.settings.map(({ id }) => id).join(', ');
      if (!cluster) throw new InputError(`No one cluster is called "${request.pass}". The configuration has: ${known}`);
      await reconcileCluster(run, cluster, 'all');
      return toPlan(invocation.entries, [cluster.config]);
    });
  }
  const request =
    has('events') || has('apply')
      ? parseAs(eventsRequest, payload, 'The request')
      : { events: payload, apply: false, force: false };
  await runTask(invocation, request, (run) =>
    takeIntents(
      run,
      applyForce(readSources(findSources(request.events, 'events'), run.now(), run.report), request.force),
    ),
  );
  return toPlan(invocation.entries, listSettings(invocation.config));
}
