import { existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe } from 'vitest';
import { encodeSnapshot } from '../../lib/cluster/snapshot.ts';
import { DAY, MINUTE } from '../../lib/primitives/time.ts';
import { pricedCluster } from '../bench/priced-cluster.ts';
import { runAsNewcomer } from '../bench/savings/adoption.ts';
import { spotWarning } from '../sandbox/aws/events.ts';
import { launchBrowser, openFile } from '../sandbox/browser.ts';
import { runCli } from '../sandbox/cli.ts';
import { addPastWeek } from '../sandbox/demo/shop.ts';
import { pool, requesting } from '../sandbox/pools.ts';
import { findChromium, isCi } from '../sandbox/programs.ts';
import { until } from '../sandbox/until.ts';
import { PricedWorld } from '../unit/priced-world.ts';
import { ZONE_A, ZONE_B } from '../unit/world.ts';
import { test } from './fixture.ts';

const HOSTILE = `</title></style></svg><img src=x onerror=alert(1)><script>alert(2)</script>"'&amp;`;
const SECRET = 'hunter2-hunter2';

let [browser, folder]: [Browser?, string?] = [];

/** The report of a world, with no configuration and no network. */
async function reportOn({ snapshot }: PricedWorld, name: string, ...args: string[]) {
  const file = join(folder, `${name}.html`);
  const { code, stderr } = await runCli(['report', '--snapshot', '-', '--out', file, ...args], {
    input: encodeSnapshot(snapshot),
    cwd: folder,
  });
  if (code !== 0) throw new Error(stderr);
  return file;
}

function buildWorld(text = 'general') {
  const world = new PricedWorld().offer('m6i.2xlarge', { name: text, group: { zones: [ZONE_A, ZONE_B] } });
  const metadata = { namespace: text };
  const kept = world.machine(text, { name: `${text}-kept` });
  world.pods(1, { cpu: '2', memory: '4Gi' }, { on: kept, metadata, protectedBy: text });
  world.pods(1, { cpu: '1' }, { on: world.machine(text, { name: `${text}-spare`, zone: ZONE_B }), metadata });
  return world;
}

describe.skipIf(!findChromium() && !isCi())('the report, in Chromium', () => {
  beforeAll(async () => {
    [browser, folder] = [await launchBrowser(), mkdtempSync(join(tmpdir(), 'poolkeeper-report-'))];
  });
  afterAll(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true, force: true });
  });

  test('shows a deployed cluster, its past, its forecast and what is blocked, and no secret', async ({
    cluster,
    expect,
  }) => {
    const { workloads, name, aws } = cluster;
    const general = await pool(cluster, 'general', 2, { tags: { token: SECRET } });
    const [doomed] = general.machines;
    const containers = [{ name: 'app', image: 'app', args: [SECRET], env: [{ name: 'KEY', value: SECRET }] }];
    await workloads.guardedPod('db', doomed.node, {
      metadata: { labels: { app: 'db', key: SECRET } },
      spec: { containers },
    });
    await workloads.controller('Deployment', 'web', 0, requesting({ cpu: '100m' }));
    const orders = { namespace: 'Shop', name: 'Orders' };
    aws.metrics.publish(orders, (time) =>
      time > Date.now() - 4 * DAY ? 100 + 80 * Math.sin((2 * Math.PI * time) / DAY) : undefined,
    );
    const target = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: name, name: 'web' };
    const signals = [{ metric: { cloudWatch: orders, averageValue: 50, forecast: {} } }];
    cluster.configure({
      scaling: true,
      pools: [general.config],
      workloads: [{ name: 'web', target, max: 9, mode: 'observe', signals }],
    });
    await cluster.grant();
    addPastWeek(cluster);
    aws.logs.backdate([
      {
        time: Date.now() - MINUTE,
        cluster: name,
        pool: HOSTILE,
        node: HOSTILE,
        action: 'notify',
        reason: 'status-check',
      },
    ]);
    await (await cluster.deploy()).send(spotWarning(doomed.id));
    await until('the eviction is refused', async () => (await cluster.record(doomed))?.blocked);
    const file = join(folder, 'live.html');

    const { code, json } = await cluster.cli(['report', '--out', file, '-o', 'json']);

    expect([code, json()]).toMatchObject([0, { file, clusters: 1, missing: [] }]);
    const { page, incidents } = await openFile(browser, file);
    const read = (section: string) => page.locator(`#${section}`).textContent();
    expect(await read('glance')).toMatch(/Nodes3.*Cost a month\$210.*1 drain under way/);
    expect(await read('timeline')).toMatch(/general\d+ interruptions\d+ removals.*Scaled up/);
    expect(await page.locator('#timeline .wide title').allTextContents()).toContainEqual(
      expect.stringContaining(HOSTILE),
    );
    expect(await read('forecasts')).toMatch(/workload web \/ metric Orders.*covered \d+% of the peaks/);
    for (const section of ['timeline', 'forecasts']) {
      const line = await page.locator(`#${section} .wide g[stroke^=var] path`).first().boundingBox();
      expect([line.width > 300, line.height > 50]).toEqual([true, true]);
    }
    expect(await read('blocked')).toContain(`${name}/db on ${doomed.node}`);
    expect(await page.locator('.tile.troubled').getAttribute('aria-label')).toContain(doomed.node);
    expect([incidents, readFileSync(file, 'utf8').match(/hunter2|AKIA|not-a-secret|k8s-aws-v1|https?:/)]).toEqual([
      [],
      null,
    ]);
  });

  test('says what is missing where nothing is deployed, and has the rest', async ({ cluster, expect }) => {
    await pool(cluster, 'general', 2);
    const file = join(folder, 'undeployed.html');

    const { code, stderr } = await runAsNewcomer(cluster, ['report', '--cluster', cluster.name, '--out', file]);

    expect([code, stderr]).toEqual([0, expect.stringMatching(/^timeline: /)]);
    expect(cluster.aws.iam.takeDenials().filter((denial) => !denial.includes('logs:'))).toEqual([]);
    const { page } = await openFile(browser, file);
    expect(await page.locator('.missing').allTextContents()).toEqual([
      expect.stringMatching(/^The timeline is missing: .*logs:/),
    ]);
    expect(await page.locator('#glance').textContent()).toMatch(/Could save\$140/);
  });

  test('names a cluster that cannot be read, and shows the others', async ({ cluster, expect }) => {
    await pool(cluster, 'general', 1);
    const file = join(folder, 'partial.html');

    const { code } = await cluster.configure({}, { name: `${cluster.name}-gone` }).cli(['report', '--out', file]);

    const { page } = await openFile(browser, file);
    expect([code, await page.locator('.tile').count()]).toEqual([1, 1]);
    expect(await page.locator('#glance .missing').textContent()).toContain('-gone could not be read');
  });

  test('opens a node by keyboard, to show its pods and why it stays', async ({ expect }) => {
    const { page } = await openFile(browser, await reportOn(buildWorld(), 'keyboard'));
    const readFocus = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
    const stops = [];
    while (stops.length < 20 && !stops.at(-1)?.startsWith('general-kept')) {
      await page.keyboard.press('Tab');
      stops.push(await readFocus());
    }
    expect(stops).toContain('Skip the nodes');
    expect(stops.at(-1)).toBe('general-kept, m6i.2xlarge, $0.384/h, cpu 25%, memory 14%');
    expect(await page.getByRole('dialog').count()).toBe(0);

    await page.keyboard.press('Enter');
    const text = await page.getByRole('dialog', { name: 'general-kept' }).innerText();
    expect(text).toMatch(
      /It stays: .*it would stay: general\/pod-\d+: an annotation or label forbids it.*general\/pod-\d+\s+2\s+4 GiB/s,
    );

    await page.keyboard.press('Escape');
    expect([await page.getByRole('dialog').count(), await readFocus()]).toEqual([0, stops.at(-1)]);
  });

  test("keeps a cluster's text as text, in tiles, tables, charts and the title", async ({ expect }) => {
    const world = buildWorld(HOSTILE);
    world.pods(1, { cpu: '1' }, { on: `${HOSTILE}-kept`, metadata: { namespace: '<b>x\u202e' } });
    const { page, incidents } = await openFile(browser, await reportOn(world, 'hostile'));
    await page.locator('.tile').first().click();

    expect([incidents, await page.locator('script, img, b').count()]).toEqual([[], 0]);
    expect(await page.getByRole('dialog').locator('h3').textContent()).toBe(`${HOSTILE}-kept`);
    expect(await page.locator('svg text').allTextContents()).toContain('<b>x\\u202e');
  });

  test('can be read in light, in dark and in print', async ({ expect }) => {
    const file = await reportOn(buildWorld(), 'themes');
    const { page } = await openFile(browser, file);
    const measure = async (media: object) => {
      await page.emulateMedia(media);
      return page.evaluate(() => {
        const toLuminance = (colour) =>
          colour
            .match(/[\d.]+/g)
            .slice(0, 3)
            .map((each) => ((each / 255 + 0.055) / 1.055) ** 2.4)
            .reduce((sum, each, index) => sum + each * [0.2126, 0.7152, 0.0722][index], 0.05);
        const card = toLuminance(getComputedStyle(document.querySelector('.card')).backgroundColor);
        const inks = [...document.querySelectorAll('.card :is(dt, dd, td, th, h4, text), nav a')].map((each) => {
          const { color, fill } = getComputedStyle(each);
          return toLuminance(each instanceof SVGElement && fill.startsWith('rgb') ? fill : color);
        });
        const contrast = Math.min(...inks.map((ink) => Math.max(ink / card, card / ink)));
        return {
          isDark: card < 0.5,
          isLegible: contrast >= 4.5,
          hasNav: document.querySelector('nav').checkVisibility(),
        };
      });
    };

    expect(await measure({ colorScheme: 'light' })).toEqual({ isDark: false, isLegible: true, hasNav: true });
    expect(await measure({ colorScheme: 'dark' })).toEqual({ isDark: true, isLegible: true, hasNav: true });
    expect(await measure({ media: 'print' })).toEqual({ isDark: false, isLegible: true, hasNav: false });
    expect(await page.evaluate(() => document.querySelector('details:not([open]) td').checkVisibility())).toBe(true);
  });

  test('fits a phone, with long names and a node open', async ({ expect }) => {
    const file = await reportOn(buildWorld('a'.repeat(120)), 'phone');
    const { page } = await openFile(browser, file, { viewport: { width: 320, height: 640 } });
    await page.locator('.tile').first().click();

    const widths = await page.evaluate(() =>
      [document.documentElement, document.querySelector(':popover-open')].map((each) => each.scrollWidth),
    );
    expect(Math.max(...widths)).toBeLessThanOrEqual(320);
    expect([await page.locator('svg.narrow:visible').count(), await page.locator('svg.wide:visible').count()]).toEqual([
      3, 0,
    ]);
  });

  test('has each of 1,000 nodes, and lays out none of their 30,000 pods until one is opened', async ({ expect }) => {
    const file = await reportOn(pricedCluster(1000, { layout: 'groups', pending: false }), 'large', '--timeout', '1s');
    const { page } = await openFile(browser, file);
    const countShown = () =>
      page.evaluate(
        () => [...document.querySelectorAll('.panel tbody tr')].filter((row) => row.checkVisibility()).length,
      );
    expect([await page.locator('.tile').count(), await countShown()]).toEqual([1000, 0]);

    await page.locator('.tile').last().click();

    expect([await countShown(), readFileSync(file).length < 4e6]).toEqual([30, true]);
  });

  test.for([
    ['in.json', /would overwrite in.json/],
    ['link.json', /would overwrite link.json/],
    ['.', /it is a folder/],
    ['missing/out.html', /Cannot write missing\/out.html/],
  ])('refuses to write to %s', async ([out, message], { expect }) => {
    writeFileSync(join(folder, 'in.json'), 'kept');
    if (out === 'link.json') symlinkSync('in.json', join(folder, out));
    const { code, stderr } = await runCli(['report', '--snapshot', './in.json', '--out', out], { cwd: folder });
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect([readFileSync(join(folder, 'in.json'), 'utf8'), existsSync(join(folder, 'missing'))]).toEqual([
      'kept',
      false,
    ]);
  });
});
