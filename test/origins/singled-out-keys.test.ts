import { defineKey, defineOrigin } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { stateKey } from '../../src/redis/names.js';
import { batching, item } from '../support/batching.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { ids } from '../support/ids.js';
import { untilBacklog } from '../support/queues.js';
import type { Rig } from '../support/rig.js';
import { openStores } from '../support/stores.js';

/** Records that two workers have died on a key, and gives the key of its state. */
async function suspect(rig: Rig, pattern: string, id: string): Promise<string> {
  const state = stateKey(openStores(rig).names.entry(pattern, 1, pattern.replace('{id}', id)));
  await rig.redis.hset(state, 'deaths', 2);
  return state;
}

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
  for (const { pattern } of keys) {
    for (const { id } of ids(4)) await suspect(rig, pattern, id);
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
  await suspect(rig, item.pattern, '1');
  await worker.queues()[0]?.pause();

  const read = rig.reader().get(item, { id: '1' });

  await untilBacklog(worker, 1);
  await worker.queues()[0]?.resume();
  expect(await read).toBe('1');
});

test('a suspect that waits for a suspect input lets it load, and takes the blame only while it runs', async ({
  rig,
}) => {
  const page = defineKey('page:{id}', { ttl: '10m', wait: '25s' });
  const states = [await suspect(rig, page.pattern, '1'), await suspect(rig, item.pattern, '1')];
  const isolated = async () => Promise.all(states.map((state) => rig.redis.hexists(state, 'isolated')));
  const seen: number[][] = [];
  await rig.worker([
    defineHandler(page, {
      async load({ id }, ctx) {
        seen.push(await isolated());
        const input = await ctx.get(item, { id });
        seen.push(await isolated());
        return input;
      },
    }),
    defineHandler(item, {
      async load({ id }) {
        seen.push(await isolated());
        return id;
      },
    }),
  ]);

  expect(await rig.reader().get(page, { id: '1' })).toBe('1');
  expect(seen).toEqual([
    [1, 0],
    [0, 1],
    [1, 0],
  ]);
});

test('a key whose lease is taken over while it waits for its call is not loaded', async ({ rig }) => {
  const [first, second] = [await suspect(rig, item.pattern, '1'), await suspect(rig, item.pattern, '2')];
  const { handler, loads } = heldHandler(item, { timeout: '25s' });
  await rig.worker([handler]);
  const reader = rig.reader();
  await reader.refresh(item, { id: '1' });
  const running = await loads.next();
  await reader.refresh(item, { id: '2' });
  await expect.poll(() => rig.redis.hexists(second, 'token')).toBe(1);

  await rig.redis.hset(second, { token: '0 another', until: Date.now() + 60_000 });
  // The worker has had the reply to one round of renewals when it sends the next.
  for (let round = 0; round < 2; round++) {
    const until = await rig.redis.hget(first, 'until');
    await expect.poll(() => rig.redis.hget(first, 'until')).not.toBe(until);
  }
  running.resolve('value');

  await rig.events.next((event) => event.type === 'skip' && event.key === 'item:2');
  expect(loads.all).toHaveLength(1);
  await rig.redis.del(second);
});

test('a suspect keeps the blame while it waits for an ordinary input', async ({ rig }) => {
  const page = defineKey('page:{id}', { ttl: '10m', wait: '25s' });
  const state = await suspect(rig, page.pattern, '1');
  const { handler, loads } = heldHandler(item);
  await rig.worker([handler, defineHandler(page, { load: ({ id }, ctx) => ctx.get(item, { id }) })]);

  const read = rig.reader().get(page, { id: '1' });
  const input = await loads.next();

  expect(await rig.redis.hexists(state, 'isolated')).toBe(1);
  input.resolve('value');
  expect(await read).toBe('value');
});
