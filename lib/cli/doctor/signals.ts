import type { Cluster } from '../../controllers/client-cache.ts';
import { observeForecasts } from '../../controllers/observe/forecasts.ts';
import { ClusterObserver } from '../../controllers/observe/observer.ts';
import { observeSignals } from '../../controllers/observe/signals.ts';
import { ignoreStatus } from '../../kube/errors.ts';
import { planWorkloads } from '../../workloads/workloads.ts';
import { type Finding, fail, pass } from './check.ts';

/** Reads every source and target once, with the caller's own rights and from the caller's network. */
export async function judgeSignals(cluster: Cluster): Promise<Finding[]> {
  const { config, aws } = cluster;
  const now = Date.now();
  const observer = new ClusterObserver(cluster, now);
  const observed = config.workloads.length > 0 ? await observer.observeWorkloads() : undefined;
  const readings = [...(await observeSignals(aws, config.pools, now)), ...(observed?.readings ?? [])];
  const refusals = (observed ? planWorkloads(observed, config, now) : []).flatMap(({ name, lines }) =>
    lines
      .filter(({ reason }) => reason === 'cannot-scale' || reason === 'call-failed')
      .map(({ detail }) => fail(`${name}: ${detail}`, 'Mend the target, or take it out of workloads.')),
  );
  const failures = readings.flatMap(({ error }) =>
    error ? fail(error, 'Mend the source. Nothing that follows it scales down meanwhile.') : [],
  );
  // What the functions have stored comes first, since they may fail where the caller does not.
  const targets = [...config.pools, ...config.workloads];
  const state = ignoreStatus([403], observer.readStoredState()).then((data) => data ?? {});
  const [forecasts = []] = await Promise.all([observeForecasts(cluster, targets, { state }, now), state]);
  const unfitted = forecasts.flatMap(({ error }) =>
    error ? fail(`a forecast is not renewed, since ${error}`, 'Mend that. Its signal still reacts.') : [],
  );
  const findings = [...failures, ...unfitted, ...refusals];
  return findings.length > 0
    ? findings
    : [pass(`sources read: ${readings.length}, workloads found: ${config.workloads.length}`)];
}
