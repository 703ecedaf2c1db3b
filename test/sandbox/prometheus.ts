import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { bodyOf } from './front.ts';
import { request } from './http.ts';
import { freePort, LOOPBACK, listen, Processes } from './processes.ts';
import { requireExtras } from './programs.ts';
import { until } from './until.ts';

/** A real Prometheus that scrapes the given text, behind a proxy that records the headers of each query. */
export async function startPrometheus(metrics: string) {
  const processes = new Processes();
  const direct = `http://${LOOPBACK}:${await freePort()}`;
  const queries = [];
  const proxy = createServer(async (incoming, response) => {
    const { url, method, headers } = incoming;
    if (url === '/metrics') return void response.end(metrics);
    const body = await bodyOf(incoming);
    queries.push({ url, headers, body: body.toString() });
    const answer = await request(direct + url, { method, headers: { 'content-type': headers['content-type'] } }, body);
    response.writeHead(answer.status).end(answer.body);
  });
  const address = `${LOOPBACK}:${await listen(proxy)}`;

  const scrape = { job_name: 'sandbox', scrape_interval: '1s', static_configs: [{ targets: [address] }] };
  writeFileSync(join(processes.folder, 'prometheus.yml'), JSON.stringify({ scrape_configs: [scrape] }));
  await processes.start(requireExtras().prometheus, [`--web.listen-address=${new URL(direct).host}`], {
    isReady: async () => (await fetch(`${direct}/-/ready`)).ok,
  });
  await until(
    'Prometheus has scraped',
    async () => (await (await fetch(`${direct}/api/v1/query?query=up==1`)).json()).data.result[0],
  );
  return {
    url: `http://${address}`,
    queries,
    async stop() {
      proxy.close().closeAllConnections();
      await processes.stop();
    },
  };
}
