import pMap from 'p-map';
import { limitTime } from '../../aws/account.ts';
import { type Forecast, readForecasts } from '../../cluster/formats/forecast.ts';
import { type StateData, toForecastsKey } from '../../kube/state.ts';
import { InputError, toMessage } from '../../primitives/errors.ts';
import { SECOND } from '../../primitives/time.ts';
import { fitForecast, isCurrent, RETRY_AFTER } from '../../signals/forecast/renewal.ts';
import { allowForPeriod } from '../../signals/forecasts.ts';
import { type ForecastRequest, listForecastRequests, type Targets } from '../../signals/sources/registry.ts';
import type { Cluster } from '../client-cache.ts';
import { readLoadHistory } from './load-history.ts';

/** With a last request to Prometheus and the fit, that is still within a function's time. */
const PATIENCE = 15 * SECOND;

/** What the CLI has fitted, so that a command that reads a cluster again and again reads its history rarely. */
const fitted = new Map<string, Forecast>();

/** The forecasts of these pools or workloads. A function goes by what is stored. The CLI fits what is not. */
export async function observeForecasts(
  cluster: Cluster,
  targets: Targets,
  { state, isDeployed }: { state: Promise<StateData>; isDeployed?: boolean | undefined },
  now: number,
): Promise<Forecast[] | undefined> {
  const requests = listForecastRequests(targets);
  if (requests.length === 0) return undefined;
  const stored = readForecasts((await state)[toForecastsKey(cluster.config.owner)]);
  const observe = async (request: ForecastRequest): Promise<Forecast | []> => {
    const { id } = request;
    const known =
      stored instanceof InputError
        ? { id, triedAt: now, error: stored.message, readings: [] }
        : stored.find((each) => each.id === id);
    return isDeployed || (known && isCurrent(known, now)) ? (known ?? []) : fitUnstored(cluster, request, now);
  };
  return (await pMap(requests, observe, { concurrency: 4 })).flat();
}

async function fitUnstored(cluster: Cluster, request: ForecastRequest, now: number): Promise<Forecast> {
  const { id } = request;
  const key = `${cluster.config.id} ${id}`;
  const known = fitted.get(key);
  if (known && now < known.triedAt + RETRY_AFTER) return known;
  const forecast = { id, triedAt: now, readings: [], ...(await fitToHistory(cluster, request, now)) };
  fitted.set(key, forecast);
  return forecast;
}

export function fitToHistory(
  cluster: Cluster,
  { id, series, config }: ForecastRequest,
  now: number,
): Promise<Forecast | { error: string }> {
  const aws = limitTime(cluster.aws, PATIENCE);
  const { abortSignal } = aws.options;
  return readLoadHistory({ ...cluster, aws }, series, now).then(
    (samples) => fitForecast(id, samples, allowForPeriod(series, config), now),
    (error: unknown) => ({ error: `its history cannot be read: ${toMessage(abortSignal.reason ?? error)}` }),
  );
}
