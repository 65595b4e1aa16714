import { defineKey, type Reader } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { describe, expect } from 'vitest';
import { Names } from '../../src/redis/names.js';
import { entryNames } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { ids } from '../support/ids.js';
import type { Rig } from '../support/rig.js';
import { tagIndex } from '../support/tag-index.js';

const options = { ttl: '10m', wait: '20s' } as const;
const row = defineKey('row:{id}', { ...options, tags: ({ id }) => [`row:${id}`] });
const list = defineKey('list:{id}', options);
const page = defineKey('page:{id}', options);
const one = { id: '1' };

/** A page is made from a list, which is made from the row of the same id. */
async function site(
  rig: Rig,
  origin: { row?: string | undefined; storesList?: boolean; beforeEnd?: () => unknown },
) {
  await rig.worker([
    defineHandler(row, { load: () => origin.row }),
    defineHandler(list, {
      async load(params, ctx) {
        if (origin.storesList === false) ctx.setTtl(0);
        return [await ctx.get(row, params)];
      },
    }),
    defineHandler(page, {
      async load(params, ctx) {
        const made = `page of ${await ctx.get(list, params)}`;
        await origin.beforeEnd?.();
        return made;
      },
    }),
  ]);
  return { reader: rig.reader(), writer: rig.reader() };
}

describe.concurrent.for([
  ['invalidate', (writer: Reader) => writer.invalidate(row, one)],
  ['invalidateTag', (writer: Reader) => writer.invalidateTag('row:1')],
  ['invalidateAll', (writer: Reader) => writer.invalidateAll(row)],
  ['set', (writer: Reader) => writer.set(row, one, 'new')],
] as const)('%s of an input', ([, write]) => {
  test('reaches a page through absent, evicted and unstored inputs', async ({ rig }) => {
    const origin = { row: undefined as string | undefined, storesList: false };
    const { reader, writer } = await site(rig, origin);
    expect(await reader.get(page, one)).toBe('page of ');
    await rig.redis.del(await rig.keys('*{row:*'));

    origin.row = 'new';
    await write(writer);

    expect(await reader.get(page, one)).toBe('page of new');
  });

  test('keeps a load that has read the old value from being stored', async ({ rig }) => {
    const [hasRead, mayEnd] = [gate(), gate()];
    const origin = { row: 'old', beforeEnd: () => Promise.all([hasRead.open(), mayEnd.opened]) };
    const { reader, writer } = await site(rig, origin);
    const early = reader.get(page, one);
    await hasRead.opened;

    origin.row = 'new';
    await write(writer);
    mayEnd.open();

    expect(await early).toBe('page of old');
    expect(await reader.get(page, one)).toBe('page of new');
  });
});

test('only the values made from the input go, and they are counted', async ({ rig }) => {
  const { reader, writer } = await site(rig, { row: 'old' });
  await reader.getMany(page, ids(3));

  expect(await writer.invalidate(row, one)).toEqual({ removed: 3, reloaded: 0 });
  expect(await writer.invalidate(list, { id: '2' })).toEqual({ removed: 2, reloaded: 0 });
  expect(await entryNames(rig)).toHaveLength(4);
});

test('a writer that has never imported the page reloads it, from new inputs', async ({ rig }) => {
  const origin = { row: 'old' };
  const { reader, writer } = await site(rig, origin);
  await reader.get(page, one);
  await reader.close();

  origin.row = 'new';
  await writer.invalidate(row, one, { reload: true });

  expect(await writer.getEntry(page, one)).toMatchObject({ value: 'page of new', waited: false });
});

test('nothing is stored under an open stamp, and one that is abandoned closes by itself', async ({ rig }) => {
  const { reader } = await site(rig, { row: 'old' });
  const tag = '~7:t:row:1';
  const micros = Date.now() * 1000;
  await rig.redis.zadd(tagIndex(rig).sweeps, micros + 3_600_000_000, tag);
  await reader.get(page, one);
  expect(await entryNames(rig)).toEqual([expect.stringContaining('row:1')]);

  await rig.redis.zadd(tagIndex(rig).sweeps, micros - 2_000_000, tag);
  await rig.redis.hset(tagIndex(rig).meta, 'counter', micros - 7_000_000);
  await reader.get(page, one);

  expect(await entryNames(rig)).toHaveLength(3);
});

test.for(['the registry', 'the registry and the index'])(
  'a write still reaches the page after losing %s',
  async (lost, { rig }) => {
    const origin = { row: 'old' };
    const { reader } = await site(rig, origin);
    await reader.get(page, one);
    const names = new Names(rig.prefix);
    await rig.redis.del(names.patterns, ...(lost === 'the registry' ? [] : names.tags));

    origin.row = 'new';
    await rig.reader().invalidate(row, one);

    expect(await reader.get(page, one)).toBe('page of new');
  },
);

test('only a write to an input needs queueRedis', async ({ rig }) => {
  const { reader } = await site(rig, { row: 'old' });
  await reader.get(page, one);
  const proxy = await rig.proxy();
  proxy.cut();
  const writer = rig.reader({ queueRedis: proxy.url });

  expect(await writer.invalidate(page, one)).toMatchObject({ removed: 1 });
  expect(await failureOf(writer.invalidate(list, one))).toMatchObject(coded('REDIS_UNAVAILABLE'));
});

test("an item's inputs are its own, and the context's are every item's", async ({ rig }) => {
  await rig.worker([
    defineHandler(row, { load: ({ id }) => id }),
    defineHandler(list, {
      async loadMany(items, ctx) {
        const shared = await ctx.get(row, { id: 'shared' });
        await Promise.all(
          items.map(async (item) => item.resolve([shared, await item.get(row, item.params)])),
        );
      },
    }),
  ]);
  const reader = rig.reader();
  await reader.getMany(list, ids(3));

  expect(await reader.invalidate(row, one)).toMatchObject({ removed: 1 + 1 });
  expect(await reader.invalidate(row, { id: 'shared' })).toMatchObject({ removed: 1 + 2 });
});

test('an ordinary reader in a handler makes inputs, past its local copies', async ({ rig }) => {
  const setting = defineKey('setting', { ...options, local: true });
  const service = rig.reader();
  await service.set(setting, undefined, 'old');
  await eventually(async () => {
    await service.get(setting);
    expect(await service.metrics()).toMatch(/local_hits_total\{.*\} [1-9]/);
  });
  await rig.worker([defineHandler(page, { load: () => service.get(setting) })]);
  expect(await service.get(page, one)).toBe('old');

  await rig.reader().set(setting, undefined, 'new');

  expect(await service.get(page, one)).toBe('new');
});

test('a value that is carried over from previous() keeps its inputs', async ({ rig }) => {
  await rig.worker([
    defineHandler(row, { load: () => 'old' }),
    defineHandler(page, { load: async (params, ctx) => (await ctx.previous()) ?? ctx.get(row, params) }),
  ]);
  const reader = rig.reader();
  await reader.get(page, one);
  await rig.redis.del(tagIndex(rig).members, tagIndex(rig).expiry);
  await reader.refresh(page, one);
  await rig.events.next((event) => event.type === 'load' && event.reason === 'manual');

  await reader.set(row, one, 'new');

  expect(await reader.get(page, one)).toBe('new');
});
