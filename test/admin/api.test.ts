import { defineKey, defineType } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { z } from 'zod';
import { fromJsonForm } from '../../src/admin/keys/json-form.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { item, type Sent, send, serve, startShop } from './shop.js';

const ONE = { removed: 1, reloaded: 0 };

test('reads, refreshes and invalidates the entries that readers see', async ({ rig }) => {
  const api = `${await serve(rig, (await startShop(rig)).worker)}api`;
  const reader = rig.reader();
  const read = () => reader.get(item, { name: 'a' });

  expect((await send(`${api}/entry?key=item:a`)).json).toMatchObject({
    key: 'item:a',
    status: 'fresh',
    value: 1,
  });
  expect(await read()).toBe(1);
  expect((await send(`${api}/invalidate`, { body: { key: 'item:a' } })).json).toEqual({
    key: 'item:a',
    ...ONE,
  });
  expect(await read()).toBe(2);
  expect((await send(`${api}/invalidate`, { body: { tag: 'items' } })).json).toEqual({
    tag: 'items',
    ...ONE,
  });
  expect(await read()).toBe(3);
  expect((await send(`${api}/refresh`, { body: { key: 'item:a' } })).status).toBe(202);
  await eventually(async () => expect(await read()).toBe(4));
  expect((await send(`${api}/../metrics`)).content).toMatch(/^forewarm_reads_total\{pattern="item.* 1$/m);
});

test("inspects and changes another worker's keys, whatever the types of their params", async ({ rig }) => {
  const params = z.object({ code: z.string(), id: z.int(), page: z.int().optional() });
  const part = defineKey('part:{code}:{id}', { ttl: '10m', params, tags: () => ['parts'] });
  const loaded: unknown[] = [];
  await rig.worker([defineHandler(part, { load: (given) => loaded.push(given) })]);
  const api = `${await serve(rig, (await startShop(rig)).worker)}api`;
  const post = async (route: string, body: object) => (await send(`${api}/${route}`, { body })).json;
  const reader = rig.reader();
  for (const id of [1, 2, 3, 4]) await reader.set(part, { code: '007', id }, 0);
  await reader.get(part, { code: '5', id: 5, page: 2 });

  const hashed = `${await eventually(async () => (await send(`${api}/overview`)).json.top.reads[0].key)}`;
  expect((await send(`${api}/inspect?${new URLSearchParams({ key: hashed })}`)).json).toMatchObject({
    status: 'fresh',
    params: { code: '5', id: 5, page: 2 },
  });
  await post('refresh', { key: 'part:007:1' });
  await eventually(() => expect(loaded.at(-1)).toEqual({ code: '007', id: 1 }));
  expect((await post('refresh', { key: 'part:007:x' })).error.message).toContain('can check its params');
  expect((await send(`${api}/entry?key=part:007:1`)).status).toBe(400);

  expect(await post('invalidate', { keys: ['part:007:2', hashed, 'item:a'] })).toMatchObject({ removed: 2 });
  expect(await post('invalidate', { all: 'part:{code}:{id}' })).toMatchObject({ removed: 3 });
  expect(await post('invalidate', { tags: ['parts', 'items'], reload: true })).toMatchObject({ removed: 0 });
});

test("another worker's value that holds its own classes is not shown, but its tags are", async ({ rig }) => {
  const url = defineType(URL, { name: 'URL', encode: ({ href }) => href, decode: (href) => new URL(href) });
  const link = defineKey('link:{id}', { ttl: '10m', types: [url], tags: () => ['links'] });
  await rig.worker([defineHandler(link, { load: () => new URL('https://shop.example') })]);
  const api = `${await serve(rig, (await startShop(rig)).worker)}api`;
  await rig.reader().get(link, { id: '[*]' });
  await eventually(async () =>
    expect((await send(`${api}/contents?key=link:[*]`)).json).toEqual({
      tags: ['links'],
      inputs: [],
      problem: expect.stringMatching(/"URL".*Open the page of a worker/),
    }),
  );
});

test('what JSON lacks has a form of its own, in values and in params', async ({ rig }) => {
  const value = [
    new Date(0),
    2n ** 64n,
    new Map([[1, new Set([Number.NaN])]]),
    Buffer.from('hi'),
    { $type: 'x' },
  ];
  const report = defineKey('report:{id}', { ttl: '1m', params: z.object({ id: z.int(), since: z.date() }) });
  const worker = await rig.worker([defineHandler(report, { load: (params) => ({ params, value }) })]);
  const since = { $type: 'Date', value: '2020-01-01T00:00:00.000Z' };
  const query = new URLSearchParams({ key: 'report:7', params: JSON.stringify({ since }) });

  const { json } = await send(`${await serve(rig, worker)}api/entry?${query}`);
  expect(json.value).toEqual({
    params: { id: 7, since },
    value: [
      { $type: 'Date', value: '1970-01-01T00:00:00.000Z' },
      { $type: 'BigInt', value: '18446744073709551616' },
      { $type: 'Map', value: [[1, { $type: 'Set', value: [{ $type: 'Number', value: 'NaN' }] }]] },
      { $type: 'Buffer', value: 'aGk=' },
      { $type: 'Object', value: { $type: 'x' } },
    ],
  });
  expect(fromJsonForm(json.value.value)).toEqual(value);
});

test('each outcome has its status', async ({ rig }) => {
  const { worker } = await startShop(rig, (name) => {
    if (name === 'broken') throw new Error('the shop is shut');
    return name === 'slow' ? new Promise(() => {}) : null;
  });
  const api = `${await serve(rig, worker)}api`;
  const cases: [string, unknown, number, string][] = [
    ['entry?key=item:none', undefined, 200, 'absent'],
    ['entry?key=item:slow&wait=0', undefined, 202, 'miss'],
    ['entry?key=item:slow&wait=50ms', undefined, 504, 'WAIT_TIMEOUT'],
    ['entry?key=item:broken', undefined, 502, 'LOAD_FAILED'],
    ['entry?key=item:a&wait=60', undefined, 400, 'INVALID_CONFIG'],
    ['entry?key=item:a&params={', undefined, 400, 'INVALID_PARAMS'],
    ['entry?key=other:1', undefined, 400, 'INVALID_PARAMS'],
    ['entry', undefined, 400, 'INVALID_PARAMS'],
    ['invalidate', { key: 'item:a', tag: 'items' }, 400, 'INVALID_PARAMS'],
    ['refresh', { key: 'item:a', params: { x: { $type: 'Date', value: 'soon' } } }, 400, 'INVALID_PARAMS'],
    ['invalidate', { all: 'other:{id}' }, 400, 'INVALID_PARAMS'],
    ['invalidate', { keys: ['item:a', 'other:1'] }, 400, 'INVALID_PARAMS'],
    ['pause', { origin: 'other' }, 400, 'INVALID_PARAMS'],
    ['refresh', '{', 400, 'BAD_REQUEST'],
    ['entry%zz', undefined, 400, 'BAD_REQUEST'],
    ['other', undefined, 404, 'NOT_FOUND'],
  ];
  for (const [path, body, ...expected] of cases) {
    const { status, json } = await send(`${api}/${path}`, { body });
    expect([status, json.error?.code ?? json.status], path).toEqual(expected);
  }
});

test('a wrong content type, method or version is named', async ({ rig }) => {
  const api = `${await serve(rig, (await startShop(rig)).worker)}api`;
  const message = async (path: string, sent?: Sent) =>
    (await send(`${api}/${path}`, sent)).json.error.message;
  for (const type of ['text/plain', 'application/x-www-form-urlencoded']) {
    const sent = { body: { key: 'item:a' }, headers: { 'content-type': type } };
    expect(await message('refresh', sent)).toContain('Content-Type: application/json');
  }
  expect(await message('refresh?key=item:a')).toBe('There is no route GET /api/refresh. basePath is /');
  expect(await message('entry?key=item:a&version=')).toContain('version');
});
