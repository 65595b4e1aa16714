import { deepStrictEqual, strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey, type Reader } from '../../dist/index.js';
import { createWorker, defineHandler } from '../../dist/worker.js';
import { range } from '../harness/plans.js';
import { QUIET } from './fleet.js';
import type { Sheet } from './sheet.js';

const item = defineKey('item:{id}', { ttl: '1h', tags: () => ['items'] });
const labelled = defineKey('labelled:{id}', {
  ttl: '1h',
  tags: (_params, count) => range(count as number).map((tag) => `label:${tag}`),
});

/** The calls whose work depends on a number of keys or of tags. */
export async function timeKeys(sheet: Sheet, cache: Reader, scale: number): Promise<void> {
  let loads = 0;
  const handler = defineHandler(item, {
    load: ({ id }) => {
      loads++;
      return id;
    },
  });
  const worker = createWorker({ redis: sheet.redisUrl, handlers: [handler], logger: QUIET });
  await worker.start();

  const ids = range(100 * scale).map(String);
  const keys = ids.map((id) => ({ id }));
  const fill = () => Promise.all(keys.map((key) => cache.set(item, key, key.id)));
  const empty = () => cache.invalidateTag('items');
  const checkStored = async (count: number) =>
    strictEqual((await sheet.redis.keys('*{item:*:1')).length, count);
  const removal = { prepare: fill, check: () => checkStored(0) };
  const reading = {
    call: () => cache.getMany(item, keys),
    check: (values: unknown) => deepStrictEqual(values, ids),
  };
  let loadsWanted = 0;
  try {
    await sheet.time('set, 100 at once', {
      prepare: empty,
      call: fill,
      check: () => checkStored(ids.length),
    });
    await sheet.time('getMany, 100 hits', { ...reading, calls: 20 });
    await sheet.time('getEntries, 100 hits', {
      calls: 20,
      call: () => cache.getEntries(item, keys),
      check: (entries) => reading.check(entries.map(({ value }) => value)),
    });
    await sheet.time('getMany, 100 misses', { ...reading, prepare: empty });
    await sheet.time('warm, 100 keys', {
      prepare: empty,
      call: () => cache.warm(item, keys),
      check: (counts) => deepStrictEqual(counts, { loaded: ids.length, fresh: 0, absent: 0, failed: 0 }),
    });
    await sheet.time('refresh, 100 at once', {
      call: () => {
        loadsWanted = loads + ids.length;
        return Promise.all(keys.map((key) => cache.refresh(item, key)));
      },
      check: async () => {
        for (let tries = 0; loads < loadsWanted && tries < 500; tries++) await sleep(20);
        strictEqual(loads, loadsWanted);
      },
    });
  } finally {
    await worker.stop();
  }

  await sheet.time('invalidate, 100 at once', {
    ...removal,
    call: () => Promise.all(keys.map((key) => cache.invalidate(item, key))),
  });
  await sheet.time('invalidateTag, 100 keys', { ...removal, call: empty });
  await sheet.time('invalidateAll, 100 keys', { ...removal, call: () => cache.invalidateAll(item) });
  await sheet.redis.mset(range(10_000 * scale).flatMap((id) => [`other:${id}`, 1]));
  await sheet.time('invalidateAll, among 10,000 others', {
    ...removal,
    prepare: () => cache.set(item, { id: '0' }, '0'),
    call: () => cache.invalidateAll(item),
  });

  const tags = 10 * scale;
  await sheet.time('set, 10 tags', {
    calls: 30,
    call: () => cache.set(labelled, { id: '0' }, tags),
    check: async () => strictEqual(await cache.get(labelled, { id: '0' }), tags),
  });
}
