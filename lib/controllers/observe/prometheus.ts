import * as z from 'zod';
import { type Aws, resolveRegion } from '../../aws/account.ts';
import { parseWorkspaceRegion } from '../../aws/clients.ts';
import { readSecret } from '../../aws/secrets.ts';
import { signHeaders } from '../../aws/signing.ts';
import type { Signal } from '../../config/schema.ts';
import { parseAs, parseJson, toMessage } from '../../primitives/errors.ts';
import { SECOND } from '../../primitives/time.ts';
import { shorten } from '../../text/printable.ts';
import { type Post, post } from '../../web/post.ts';

const TIMEOUT = 5 * SECOND;

type Source = NonNullable<NonNullable<Signal['metric']>['prometheus']>;

const sample = z.tuple([z.number(), z.string()]).transform(([, value]) => Number(value));
const answerSchema = z.object({
  warnings: z.array(z.string()).default([]),
  data: z.discriminatedUnion(
    'resultType',
    [
      z.object({ resultType: z.literal('scalar'), result: sample.transform((value) => [value]) }),
      z.object({
        resultType: z.literal('vector'),
        result: z.array(z.object({ value: sample }).transform(({ value }) => value)),
      }),
    ],
    { error: 'the query has to give one number' },
  ),
});

/** The query's one value, or undefined if it has none. */
export async function queryPrometheus(aws: Aws, source: Source): Promise<number | undefined> {
  const url = new URL(`${source.url.replace(/\/+$/, '')}/api/v1/query`);
  const body = new URLSearchParams({ query: source.query }).toString();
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
  if (data.result.length > 1)
    throw new Error(`The query gives ${data.result.length} series. Aggregate them, as with sum()`);
  return data.result.find(Number.isFinite);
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
