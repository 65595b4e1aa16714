import { defineKey, defineOrigin } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import type { Locator } from 'playwright-core';
import { expect, vi } from 'vitest';
import { eventually } from '../support/eventually.js';
import { MARKUP, order, receipt, test } from './browser.js';
import { item, serve, TOKEN } from './shop.js';

vi.setConfig({ testTimeout: 90_000 });

const PHONE = { viewport: { width: 390, height: 760 }, hasTouch: true, isMobile: true };

const shows = (part: Locator, text: string | RegExp) =>
  eventually(async () => expect(await part.innerText()).toMatch(text));
const button = (part: Pick<Locator, 'getByRole'>, name: string) =>
  part.getByRole('button', { name, exact: true });
const rowOf = (table: Locator, hasText: string) => table.getByRole('row').filter({ hasText });
const times = (length: number, name: string) => Array.from({ length }, () => ({ name }));

// This one comes first, since it checks the totals of the whole fleet.
test("answers the five questions with the origin's own counts, and keeps markup as text", async ({
  fleet,
  openTab,
}) => {
  const { reader, race, calls, rig } = fleet;
  const { page, panel, problems, screenshot } = await openTab();
  await page.getByText('No key is being read.').waitFor();

  await reader.getMany(item, times(5, MARKUP));
  await reader.get(item, { name: 'broken' }).catch(() => {});
  const racing = reader.get(item, { name: 'raced' });
  await race.began.opened;
  await reader.invalidate(item, { name: 'raced' });
  race.ended.open();
  await racing;

  await shows(panel('Which key is missing most?'), `item:${MARKUP}`);
  await shows(panel('Which key is missing most?'), '7 of 7 reads missed');
  await shows(panel('How long does a rebuild take?'), `the mean of ${calls.length} origin calls`);
  await shows(panel('Origin calls a second'), `${calls.length} in 1 min`);
  await shows(panel('Is anything rebuilt twice?'), /Yes, 1 load.*of item:\{name\}/s);
  await shows(panel('Rebuilt twice'), 'item:raced');
  await shows(panel('Are refreshes failing or behind?'), /1 of \d loads failed.*of item:\{name\}/);
  const cell = (head: string) =>
    rowOf(panel('Patterns'), 'item:{name}').locator(`[data-head="${head}"]`).innerText();
  expect(await Promise.all(['Reads', 'Hit ratio', 'Failed reads', 'Workers'].map(cell))).toEqual([
    '7',
    '0%',
    '1',
    '1',
  ]);

  // A key's state expires some seconds after its backoff. Its error must not go with it.
  await shows(panel('Failing'), 'failed 1×');
  await rig.redis.del(await rig.keys('*item:broken*:s'));
  await shows(panel('Failing'), /missing\s+\S+\s+Open.*the shop is shut <img/s);
  await screenshot('page');

  const row = rowOf(panel('Most missed'), `item:${MARKUP}`);
  await button(row, 'Refresh').click();
  await eventually(() => expect(calls.filter((name) => name === MARKUP)).toHaveLength(2));
  await button(row, 'Invalidate').click();
  await page.getByText(`Invalidated item:${MARKUP}: 1 entry removed`).waitFor();

  expect(await page.locator('canvas').count()).toBe(4);
  expect(await page.locator('img').count()).toBe(0);
  expect(problems).toEqual([]);
});

test("looks up another worker's key without a load, refreshes it, and invalidates it as another key's input", async ({
  fleet,
  openTab,
}) => {
  const { reader, orderCalls } = fleet;
  await reader.set(order, { id: 42 }, { note: MARKUP });
  const { page, problems, screenshot } = await openTab();
  const dialog = page.getByRole('dialog');
  async function lookUp(key: string): Promise<void> {
    await page.getByLabel('Key', { exact: true }).fill(key);
    await page.keyboard.press('Enter');
  }

  await lookUp('order:41');
  await shows(dialog, /State\s+missing/);
  await page.keyboard.press('Escape');
  await lookUp('order:42');
  await shows(dialog, /fresh for.*order:\{id\} on ledger.*\{"id":42\}.*Age.*"note": "<img/s);
  expect((await dialog.locator('.tag').allInnerTexts()).sort()).toEqual(['customer:2', 'orders']);
  expect(orderCalls).toEqual([]);

  await button(dialog, 'Refresh').click();
  await shows(dialog, '"load": 1');
  expect(orderCalls).toEqual([{ id: 42 }]);
  await button(dialog, 'Invalidate and reload').click();
  await shows(dialog, /0 entries removed, 1 reloaded.*"load": 2/s);
  await screenshot('key');
  await button(dialog, 'Close').click();

  await reader.get(receipt, { id: '42' });
  await lookUp('receipt:42');
  await button(dialog, 'order:42').click();
  await shows(dialog, 'order:{id} on ledger');
  await button(dialog, 'Invalidate').click();
  await shows(dialog, /2 entries removed.*State\s+missing/s);
  expect(problems).toEqual([]);

  await button(dialog, 'Close').click();
  await lookUp('odrer:42');
  await shows(dialog.getByRole('alert'), 'matches no pattern');
});

test('a key that is closed and looked up again at once stays open, and closing gives the focus back', async ({
  openTab,
}) => {
  const { page } = await openTab();
  const dialog = page.getByRole('dialog');
  const field = page.getByLabel('Key', { exact: true });
  await field.fill('order:40');
  await page.keyboard.press('Enter');
  await shows(dialog, /State\s+missing/);

  // No event of the browser's own can come between these two.
  await page.evaluate(`(async () => {
    const closed = new Promise((resolve) => document.querySelector('dialog').addEventListener('close', resolve));
    await document.querySelector('dialog button').click();
    document.querySelector('[name=key]').form.requestSubmit();
    await closed;
  })()`);
  expect(await dialog.count()).toBe(1);

  await page.keyboard.press('Escape');
  await dialog.waitFor({ state: 'detached' });
  expect(await page.locator(':focus').getAttribute('name')).toBe('key');
});

test('invalidates by tag or pattern after a confirmation, and tells how many went', async ({
  fleet,
  openTab,
}) => {
  const { reader } = fleet;
  for (const id of [7, 17, 8]) await reader.set(order, { id }, 'old');
  const { page } = await openTab();
  const dialog = page.getByRole('dialog');
  async function confirm(expected: string): Promise<void> {
    await button(page, 'Invalidate…').click();
    await button(dialog, 'Invalidate').click();
    await shows(dialog, expected);
    await button(dialog, 'Close').click();
  }

  await page.getByLabel('Tag', { exact: true }).fill('customer:7');
  await page.keyboard.press('Enter');
  await shows(dialog, 'Invalidate every entry tagged customer:7?');
  await page.keyboard.press('Enter');
  await dialog.waitFor({ state: 'detached' });
  await confirm('2 entries removed');
  await confirm('No entry has this tag');

  await page.getByLabel('Invalidate by').selectOption('Pattern');
  await page.getByLabel('Pattern', { exact: true }).selectOption('order:{id}');
  await page.getByLabel('Reload the entries in use').check();
  await confirm('1 entry removed, 0 reloaded');
});

test('rows keep their order under the pointer, a finger, the focus or a selection, and their cells update', async ({
  fleet,
  openTab,
}) => {
  const { reader } = fleet;
  const { page, panel } = await openTab();
  const table = panel('Hot keys');
  const first = table.locator('tbody tr').first();
  const reads = async (name: string) =>
    Number((await rowOf(table, name).locator('[data-head=Reads]').innerText()).replace(',', ''));
  await reader.getMany(item, [...times(100, 'tea'), ...times(50, 'coffee')]);
  await shows(table, /item:tea.*item:coffee/s);
  async function readCoffee(): Promise<void> {
    const before = await reads('item:coffee');
    await reader.getMany(item, times(200, 'coffee'));
    await eventually(async () => expect(await reads('item:coffee')).toBeGreaterThan(before + 100));
    expect(await first.innerText()).toContain('item:tea');
  }

  const onPhone = (await openTab(PHONE)).panel('Hot keys');
  await onPhone.scrollIntoViewIfNeeded();
  await first.locator('code').hover();
  await readCoffee();
  await shows(table, 'order held');

  await button(first, 'Refresh').focus();
  await page.mouse.move(0, 0);
  await readCoffee();
  expect(await first.locator(':focus').innerText()).toBe('Refresh');

  await first.locator('code').selectText();
  await button(first, 'Refresh').blur();
  await readCoffee();
  expect(await page.evaluate('getSelection().toString()')).toBe('item:tea');

  await page.evaluate('getSelection().empty()');
  await shows(first, 'item:coffee');

  await shows(onPhone, /order held.*item:tea.*item:coffee/s);
  await button(onPhone, 'Sort').tap();
  await shows(onPhone, /item:coffee.*item:tea/s);
});

test('a key of 300 characters and its buttons are in view together, on a phone too', async ({
  fleet,
  openTab,
}) => {
  const name = 'long'.repeat(75);
  await fleet.reader.getMany(item, times(2000, name));
  for (const device of [{}, PHONE]) {
    const { page, panel, screenshot } = await openTab(device);
    const width = page.viewportSize()?.width as number;
    const row = rowOf(panel('Hot keys'), name);
    const [whole, last, header] = await Promise.all(
      [row, button(row, 'Invalidate'), page.locator('header')].map((part) => part.boundingBox()),
    );
    expect(whole?.height).toBeLessThan(130);
    expect(Number(last?.x) + Number(last?.width)).toBeLessThan(width);
    expect(header?.height).toBeLessThan(60);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(width);
    await screenshot(`long-key-${width}`);

    await button(row, 'Open').click();
    await shows(page.getByRole('dialog'), `item:${name}`);
    expect((await button(page, 'Invalidate and reload').boundingBox())?.y).toBeLessThan(400);
    await screenshot(`long-key-opened-${width}`);
  }
});

test('an alarm names a pattern without a worker, or a paused origin, which can be resumed there', async ({
  fleet,
  openTab,
}) => {
  const { rig, reader } = fleet;
  const stock = defineKey('stock:{id}', { ttl: '10m', origin: defineOrigin('depot') });
  const worker = await rig.worker([defineHandler(stock, { load: () => 1 })]);
  await reader.get(stock, { id: 'a' });
  await worker.stop();
  await Promise.all(['b', 'c'].map((id) => reader.refresh(stock, { id })));
  const { page, panel, screenshot } = await openTab();
  const alarms = page.getByRole('list', { name: 'Alarms' });

  await shows(alarms, /stock:\{id\} v1 No worker/);
  await shows(panel('Are refreshes failing or behind?'), /No worker\s+stock:\{id\}/);
  await shows(panel('Backlog'), '2 queued');
  await eventually(async () => {
    const { seconds } = await (await page.request.get(`${fleet.url}api/overview`)).json();
    expect(seconds.at(-1).backlog).toBeGreaterThan(0);
  });

  await button(rowOf(panel('Origins'), 'shop'), 'Pause').click();
  await shows(alarms, 'origin shop The queue is paused');
  await screenshot('alarms');
  const held = reader.get(item, { name: 'held' });
  await button(alarms, 'Resume').click();
  expect(await held).toBe('held');
});

test('says when Redis is out, and then shows the reads that threw as errors', async ({ fleet, openTab }) => {
  const { rig, proxy, reader, worker } = fleet;
  const { page, panel, screenshot } = await openTab({ url: await serve(rig, worker, { readOnly: true }) });
  await rowOf(panel('Hot keys'), 'item:').first().waitFor();
  expect(await page.getByRole('button', { name: /Invalidate|Refresh|Pause/ }).count()).toBe(0);

  proxy.cut();
  await page.getByRole('alert').getByText('Redis is unavailable').waitFor();
  await reader.getEntries(item, times(4000, 'tea'));
  await screenshot('outage');
  proxy.restore();
  await page.getByRole('alert').waitFor({ state: 'hidden' });
  await shows(panel('Hit ratio'), /\b[0-4]?\d(\.\d+)?%, 4,00\d errors/);
});

test("the browser's own login admits the token, and a wrong one gets a readable page", async ({
  fleet,
  openTab,
}) => {
  const refused = await openTab({ httpCredentials: { username: 'operator', password: 'wrong' } });
  await refused.page.getByRole('heading', { name: 'Forewarm cannot show this page' }).waitFor();
  await shows(refused.page.locator('body'), 'The token is missing or wrong');

  const url = Object.assign(new URL(fleet.url), { username: 'anyone', password: TOKEN }).href;
  const { page } = await openTab({ url, httpCredentials: undefined });
  await page.getByRole('region', { name: 'Patterns' }).waitFor();
});

test("Bull Board shows a failed job's key and stack as text, and says why concurrency cannot be set", async ({
  fleet,
  openTab,
}) => {
  const { worker, url, reader } = fleet;
  await reader.refresh(item, { name: `broken${MARKUP}` });
  const { page, problems, screenshot } = await openTab();
  const { name } = worker.queues()[0] ?? { name: '' };

  await page.getByRole('link', { name: 'Queues' }).click();
  await page.getByRole('link', { name }).first().waitFor();
  await page.goto(`${url}queues/queue/${encodeURIComponent(name)}?status=failed`);
  await page.getByText(`item:broken${MARKUP}`).first().waitFor();
  await page.getByText('test/admin/browser.ts').first().waitFor();
  await screenshot('bull-board');
  expect(await page.getByText('rate limited').count()).toBe(0);
  expect(await page.locator('img[src=x]').count()).toBe(0);
  expect(problems.filter((problem) => !problem.includes('fonts.googleapis.com'))).toEqual([]);

  await page.locator('main [aria-haspopup=menu]').first().click();
  await page.getByRole('menuitem', { name: /concurrency/i }).click();
  await page.getByRole('spinbutton').fill('1');
  await page.keyboard.press('Enter');
  await page.getByText("Set concurrency in the origin's defineOrigin").first().waitFor();
});
