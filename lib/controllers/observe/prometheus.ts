import { max, range } from 'd3-array';
import pMap from 'p-map';
import * as z from 'zod';
import { type Aws, resolveRegion } from '../../aws/account.ts';
import { parseWorkspaceRegion } from '../../aws/clients.ts';
import { readSecret } from '../../aws/secrets.ts';
import { signHeaders } from '../../aws/signing.ts';
import type { Sample } from '../../cluster/formats/forecast.ts';
import type { Signal } from '../../config/schema.ts';
import { groupBy } from '../../primitives/collections.ts';
import { parseAs, parseJson, toMessage } from '../../primitives/errors.ts';
import { DAY, MINUTE, SECOND } from '../../primitives/time.ts';
import { shorten } from '../../text/printable.ts';
import { type Post, post } from '../../web/post.ts';

const TIMEOUT = 5 * SECOND;
/** Prometheus refuses more than 11,000 points a request, and a heavy query would pass the timeout well before. */
const PAGE = 2 * DAY;
const FINE_LENGTH = 14 * DAY;
const COARSE_STEP = 5 * MINUTE;

type Source = NonNullable<NonNullable<Signal['metric']>['prometheus']>;

const answerSchema = z.object({ warnings: z.array(z.string()).default([]), data: z.unknown() });
const point = z.tuple([z.number(), z.string()]);
const value = point.transform(([, text]) => Number(text));
const instantSchema = z.discriminatedUnion(
  'resultType',
  [
    z.object({ resultType: z.literal('scalar'), result: value.transform((only) => [only]) }),
    z.object({
      resultType: z.literal('vector'),
      result: z.array(z.object({ value }).transform((series) => series.value)),
    }),
  ],
  { error: 'the query has to give one number' },
);
const sample = point.transform(([seconds, text]): Sample => ({ time: seconds * SECOND, value: Number(text) }));
const rangeSchema = z.object({ result: z.array(z.object({ values: z.array(sample) })) });

/** The query's one value, or undefined if it has none. */
export async function queryPrometheus(aws: Aws, source: Source): Promise<number | undefined> {
  const { result } = await ask(aws, source, 'query', {}, instantSchema);
  requireOneSeries(result.length);
  return result.find(Number.isFinite);
}

/** Its values since `start`: for each minute of the last two weeks, and before those for every fifth. */
export async function queryPrometheusRange(
  aws: Aws,
  source: Source,
  { start, now }: { start: number; now: number },
): Promise<Sample[]> {
  const end = Math.floor(now / MINUTE + 1) * MINUTE;
  const split = Math.floor(now / COARSE_STEP) * COARSE_STEP - FINE_LENGTH;
  const pages = [...toPages(start, split, COARSE_STEP), ...toPages(split, end, MINUTE)];
  const read = async (page: Record<string, string>): Promise<Sample[]> => {
    aws.options.abortSignal.throwIfAborted();
    const { result } = await ask(aws, source, 'query_range', page, rangeSchema);
    // A series whose labels have changed comes as several, one after the other.
    const samples = result.flatMap(({ values }) => values);
    const byTime = groupBy(samples, ({ time }) => time);
    requireOneSeries(max(byTime.values(), ({ length }) => length) ?? 0);
    return samples;
  };
  return (await pMap(pages, read, { concurrency: 3 })).flat();
}

/** Both ends of a range are included, so each stops a step before the next. */
function toPages(start: number, end: number, step: number): Record<string, string>[] {
  return range(Math.ceil(start / step) * step, end, PAGE).map((first) => ({
    start: String(first / SECOND),
    end: String((Math.min(first + PAGE, end) - step) / SECOND),
    step: String(step / SECOND),
  }));
}

function requireOneSeries(count: number): void {
  if (count > 1) throw new Error(`The query gives ${count} series. Aggregate them, as with sum()`);
}

async function ask<Schema extends z.ZodType>(
  aws: Aws,
  source: Source,
  path: string,
  parameters: Record<string, string>,
  schema: Schema,
): Promise<z.output<Schema>> {
  const url = new URL(`${source.url.replace(/\/+$/, '')}/api/v1/${path}`);
  const body = new URLSearchParams({ query: source.query, ...parameters }).toString();
  const request = { url, body, headers: { 'content-type': 'application/x-www-form-urlencoded' } };
  const { headers, token } = await authorize(aws, source, request);
  const { status, text } = await post({ ...request, headers }, TIMEOUT).catch((error: unknown) => {
    throw new Error(`${url.host} gave no answer: ${toMessage(error)}`);
  });
  // A proxy may quote the request back.
  const answer = token ? text.replaceAll(token, '***') : text;
  if (status !== 200) throw new Error(`${url.host} answered ${status}: ${shorten(answer.trim(), 300)}`);

  const what = `The answer of ${url.host}`;
  const { data, warnings } = parseAs(answerSchema, parseJson(answer, what), what);
  // This is how Thanos and remote read say that part of the data is missing.
  const partial = warnings.find((warning) => !warning.startsWith('PromQL '));
  if (partial) throw new Error(`${url.host} warns: ${shorten(partial, 300)}`);
  return parseAs(schema, data, what);
}

async function authorize(
  aws: Aws,
  { bearerToken, sigv4 }: Source,
  request: Post,
): Promise<{ headers: Post['headers']; token?: string }> {
  if (sigv4) {
    const region = sigv4 === true ? (parseWorkspaceRegion(request.url) ?? (await resolveRegion(aws))) : sigv4.region;
    return { headers: await signHeaders(aws, { service: 'aps', region }, request) };
  }
  if (!bearerToken) return request;
  const token = await readSecret(aws, bearerToken);
  if (!/^[!-~]+$/.test(token)) throw new Error('The bearer token has characters that a header cannot hold');
  return { headers: { ...request.headers, authorization: `Bearer ${token}` }, token };
}
