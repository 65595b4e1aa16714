import { defineKey, defineOrigin } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { stateKey } from '../../src/redis/names.js';
import { batching, item } from '../support/batching.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';
import { untilBacklog } from '../support/queues.js';
import { openStores } from '../support/stores.js';

test.concurrent('the good keys of a batch load though every fourth makes it throw', async ({ rig }) => {
  const isBad = ({ id }: { id: string }) => Number(id) % 4 === 0;
  const handler = defineHandler(item, {
    loadMany(items) {
      if (items.some(({ params }) => isBad(params))) throw new Error('out of range');
      for (const { params, resolve } of items) resolve(params.id);
    },
  });
  await rig.worker([handler]);

  const entries = await rig.reader().getEntries(item, ids(100));

  expect(entries.map(({ status }) => status === 'error')).toEqual(ids(100).map(isBad));
});

test.concurrent('a batch is not searched to the end while the origin is down', async ({ rig }) => {
  const { handler, sizes } = batching(() => Promise.reject(new Error('down')));
  await rig.worker([handler]);

  const entries = await rig.reader().getEntries(item, ids(100));

  expect(entries.filter(({ status }) => status === 'error')).toHaveLength(100);
  expect(sizes.length).toBeLessThanOrEqual(2 * Math.log2(100) + 3);
});

test.concurrent('suspects of two patterns share a single permit', async ({ rig }) => {
  const origin = defineOrigin('db', { concurrency: 1 });
  const keys = (['a:{id}', 'b:{id}'] as const).map((pattern) =>
    defineKey(pattern, { ttl: '10m', wait: '20s', origin }),
  );
  const { names } = openStores(rig);
  for (const { pattern } of keys) {
    for (const { id } of ids(4)) {
      await rig.redis.hset(stateKey(names.entry(pattern, 1, pattern.replace('{id}', id))), 'deaths', 2);
    }
  }
  const sizes: number[] = [];
  const handlers = keys.map((key) =>
    defineHandler(key, {
      loadMany(items) {
        sizes.push(items.length);
        for (const { resolve } of items) resolve('value');
      },
    }),
  );
  await rig.worker(handlers);
  const reader = rig.reader();

  await Promise.all(keys.map((key) => reader.getMany(key, ids(4))));

  expect(sizes).toEqual(ids(8).map(() => 1));
});

test.concurrent('a suspect of a paused origin goes back to its queue', async ({ rig }) => {
  const worker = await rig.worker([batching().handler]);
  await rig.redis.hset(stateKey(openStores(rig).names.entry(item.pattern, 1, 'item:1')), 'deaths', 2);
  await worker.queues()[0]?.pause();

  const read = rig.reader().get(item, { id: '1' });

  await untilBacklog(worker, 1);
  await worker.queues()[0]?.resume();
  expect(await read).toBe('1');
});
