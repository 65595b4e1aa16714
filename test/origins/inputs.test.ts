import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { Names } from '../../src/redis/names.js';
import { entryNames } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';
import { list, one, options, page, row, siteHandlers } from '../support/site.js';
import { tagIndex } from '../support/tag-index.js';

async function site(rig: Rig, origin) {
  await rig.worker(siteHandlers(origin));
  return { reader: rig.reader(), writer: rig.reader() };
}

test('a write reaches a page whose input has been evicted', async ({ rig }) => {
  const origin = { row: 'old' };
  const { reader, writer } = await site(rig, origin);
  await reader.get(page, one);
  await rig.redis.del(await rig.keys('*{[rl]*:1}*'));
  expect(await entryNames(rig)).toHaveLength(1);

  origin.row = 'new';
  await writer.invalidateTag('row:1');

  expect(await reader.get(page, one)).toBe('page of new');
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
