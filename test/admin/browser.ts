import { join } from 'node:path';
import { defineKey, defineOrigin } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { z } from 'zod';
import { findChromium } from '../../scripts/programs.mjs';
import { toolsDir } from '../../scripts/redis-binary.mjs';
import { test as base } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { Rig } from '../support/rig.js';
import { item, serve, TOKEN } from './shop.js';

export const MARKUP = '<img src=x onerror=alert(1)>';

/** Served by a second worker, so the one that serves the page has no definition of it. */
export const order = defineKey('order:{id}', {
  ttl: '10m',
  wait: '20s',
  params: z.object({ id: z.int(), currency: z.string().optional() }),
  tags: ({ id }) => ['orders', `customer:${id % 10}`],
  origin: defineOrigin('ledger', { concurrency: 3 }),
});

export const receipt = defineKey('receipt:{id}', { ttl: '10m', wait: '20s' });

export interface Tab {
  page: Page;
  /** Uncaught errors, dialogs, and whatever the browser logged as an error. */
  problems: string[];
  panel(name: string): Locator;
  /** Saves a picture in .tools/screenshots/. */
  screenshot(name: string): Promise<unknown>;
}

async function startFleet(rig: Rig) {
  const calls: string[] = [];
  const race = { began: gate(), ended: gate() };
  const items = defineHandler(item, {
    // A reader may ask twice, and a failed key must not be loaded again for that.
    backoff: { min: '1m', max: '1m' },
    async load({ name }) {
      calls.push(name);
      if (name.startsWith('broken')) throw new Error(`the shop is shut ${MARKUP}`);
      if (name === 'raced') {
        race.began.open();
        await race.ended.opened;
      }
      return name;
    },
  });
  const orderCalls: unknown[] = [];
  const orders = defineHandler(order, {
    load: (params) => ({ note: MARKUP, load: orderCalls.push(params) }),
  });
  const proxy = await rig.proxy();
  const worker = await rig.worker([items], { redis: proxy.url });
  await rig.worker([
    orders,
    defineHandler(receipt, { load: ({ id }, ctx) => ctx.get(order, { id: Number(id) }) }),
  ]);
  const url = await serve(rig, worker, { token: TOKEN, basePath: '/cache' });
  return { rig, proxy, worker, url, calls, orderCalls, race, reader: rig.reader({ redis: proxy.url }) };
}

type Fleet = Awaited<ReturnType<typeof startFleet>>;
type OpenTab = (options?: BrowserContextOptions & { url?: string }) => Promise<Tab>;

/** A file's tests share one browser and one fleet. Each tab is logged in, and closes with its test. */
export const test = base.extend<{ browser: Browser; fleet: Fleet; openTab: OpenTab }>({
  browser: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
    async ({}, use) => {
      const executablePath = findChromium();
      if (!executablePath)
        throw new Error('There is no Chromium. `npm test` fetches one, or set FOREWARM_CHROMIUM');
      const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
      await use(browser);
      await browser.close();
    },
    { scope: 'file' },
  ],
  fleet: [
    async ({ filePort }, use) => {
      const rig = await Rig.open(filePort);
      await use(await startFleet(rig));
      await rig.close();
    },
    { scope: 'file' },
  ],
  async openTab({ browser, fleet }, use) {
    await use(({ url = fleet.url, ...options } = {}) => openTab(browser, url, options));
    for (const context of browser.contexts()) await context.close();
  },
});

async function openTab(browser: Browser, url: string, options: BrowserContextOptions): Promise<Tab> {
  const page = await browser.newPage({
    viewport: { width: 1360, height: 800 },
    locale: 'en-US',
    httpCredentials: { username: 'operator', password: TOKEN },
    ...options,
  });
  const problems: string[] = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  page.on('dialog', (dialog) => {
    problems.push(`a dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  await page.goto(url);
  return {
    page,
    problems,
    panel: (name) => page.getByRole('region', { name, exact: true }),
    screenshot: (name) =>
      page.screenshot({ path: join(toolsDir, 'screenshots', `${name}.png`), fullPage: true }),
  };
}
