import { defineHandler } from 'forewarm/worker';
import { expect, vi } from 'vitest';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { openTab } from './browser.js';
import { item, serve, startShop, TOKEN } from './shop.js';

const MARKUP = '<img src=x onerror=alert(1)>';

vi.setConfig({ testTimeout: 90_000 });

test("the page answers the five questions with the origin's own counts, and keeps markup as text", async ({
  rig,
}) => {
  const [began, raced] = [gate(), gate()];
  const { worker, calls } = await startShop(rig, async (name) => {
    if (name === 'broken') throw new Error(`the shop is shut ${MARKUP}`);
    if (name === 'raced') {
      began.open();
      await raced.opened;
    }
    return name;
  });
  const reader = rig.reader();
  await reader.getMany(
    item,
    Array.from({ length: 5 }, () => ({ name: MARKUP })),
  );
  await reader.get(item, { name: 'broken' }).catch(() => {});
  const racing = reader.get(item, { name: 'raced' });
  await began.opened;
  await reader.invalidate(item, { name: 'raced' });
  raced.open();
  await racing;

  const url = await serve(rig, worker, { token: TOKEN, basePath: '/cache' });
  const httpCredentials = { username: 'operator', password: TOKEN };
  const { page, problems, screenshot } = await openTab(rig, url, { httpCredentials });
  const panel = (name: string) => page.getByRole('region', { name, exact: true });
  const shows = (name: string, text: () => string) =>
    eventually(async () => expect(await panel(name).innerText()).toContain(text()));

  await shows('Which key is missing most?', () => `item:${MARKUP}`);
  await shows('Which key is missing most?', () => '7 of 7 reads missed');
  await shows('How long does a rebuild take?', () => `the mean of ${calls.length} origin calls`);
  await shows('Origin calls a second', () => `${calls.length} in 1 min`);
  await shows('Are many keys expiring together?', () => 'The peak is in');
  await shows('Is anything rebuilt twice?', () => 'Yes, 1 load');
  await shows('Rebuilt twice', () => 'item:raced');
  await shows('Are refreshes failing or behind?', () => `1 of ${calls.length} loads failed`);
  await shows('Failing', () => `the shop is shut ${MARKUP}`);
  await screenshot('page');

  const row = panel('Most missed')
    .getByRole('row')
    .filter({ hasText: `item:${MARKUP}` });
  const loads = (): number => calls.filter((name) => name === MARKUP).length;
  await row.getByRole('button', { name: 'Refresh' }).click();
  await eventually(() => expect(loads()).toBe(2));
  await row.getByRole('button', { name: 'Invalidate' }).click();
  await page.getByText(`Invalidated item:${MARKUP}`).waitFor();
  expect((await reader.getEntry(item, { name: MARKUP })).waited).toBe(true);

  expect(await page.locator('canvas').count()).toBe(4);
  expect(await page.locator('img').count()).toBe(0);
  expect(problems).toEqual([]);
});

test('Bull Board shows a job by its key, as text, and pauses a queue', async ({ rig }) => {
  const { worker } = await startShop(rig);
  await rig.reader().get(item, { name: MARKUP });
  const url = await serve(rig, worker);
  const { page, problems, screenshot } = await openTab(rig, url);
  const { name } = worker.queues()[0] ?? { name: '' };

  await page.getByRole('link', { name: 'Queues' }).click();
  await page.getByRole('link', { name }).first().waitFor();
  await page.goto(`${url}queues/queue/${encodeURIComponent(name)}?status=completed`);
  await page.getByText(`item:${MARKUP}`).first().waitFor();
  await screenshot('bull-board');
  expect(await page.getByText('rate limited').count()).toBe(0);
  expect(await page.locator('img[src=x]').count()).toBe(0);
  expect(problems.filter((problem) => !problem.includes('fonts.googleapis.com'))).toEqual([]);

  await page.evaluate(
    (path) => fetch(path, { method: 'PUT' }),
    `api/queues/${encodeURIComponent(name)}/pause`,
  );
  await page.goto(url);
  await page.getByText('The queue of shop is paused').waitFor();
});

test('the page says when there is nothing to show, and when Redis is out, and recovers', async ({ rig }) => {
  const proxy = await rig.proxy();
  const worker = await rig.worker([defineHandler(item, { load: () => 1 })], { redis: proxy.url });
  const { page, screenshot } = await openTab(rig, await serve(rig, worker, { readOnly: true }));
  await page.getByText('No key is being read.').waitFor();

  proxy.cut();
  await page.getByRole('alert').getByText('Redis is unavailable').waitFor();
  await screenshot('empty-outage');
  proxy.restore();
  await page.getByRole('alert').waitFor({ state: 'hidden' });

  await rig.reader().get(item, { name: 'a' });
  await page.getByRole('cell', { name: 'item:a' }).first().waitFor();
  expect(await page.getByRole('button').count()).toBe(0);
});
