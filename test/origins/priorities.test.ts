import { defineKey, defineOrigin, type Key } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { describe, expect } from 'vitest';
import { definitionOf } from '../../src/keys/key.js';
import { openOperator } from '../admin/shop.js';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';
import { onlyQueue, untilBacklog } from '../support/queues.js';
import type { Rig } from '../support/rig.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '25s' });

/** A worker with one slot and a paused queue, which notes the order of its loads. */
async function pausedWorker(rig: Rig, key: Key, kind: string) {
  const order: unknown[] = [];
  const note = (params: unknown) => order.push((params as { id: string }).id);
  const handler = defineHandler(
    key,
    kind === 'load'
      ? { load: note }
      : {
          batchSize: 2,
          loadMany(items) {
            for (const { params, resolve } of items) resolve(note(params));
          },
        },
  );
  const worker = await rig.worker([handler], { concurrency: 1 });
  const queue = onlyQueue(worker);
  await queue.pause();
  return { order, queue, untilQueued: (keys: number) => untilBacklog(worker, keys) };
}

describe.concurrent.for(['load', 'loadMany'])('with %s', (kind) => {
  test('a waiting reader goes before a refresh, and that before warming', async ({ rig }) => {
    const { order, queue, untilQueued } = await pausedWorker(rig, item, kind);
    const reader = rig.reader();
    const warming = reader.warm(item, [{ id: 'warm' }]);
    await untilQueued(1);
    await reader.refresh(item, { id: 'refresh' });
    const read = reader.get(item, { id: 'miss' });
    await untilQueued(3);

    await queue.resume();
    await Promise.all([warming, read]);

    expect(order).toEqual(['miss', 'refresh', 'warm']);
  });

  test.for(['the same', 'another'])(
    'a key moves ahead of 300 warming ones when %s reader waits for it',
    async (who, { rig }) => {
      const { order, queue } = await pausedWorker(rig, item, kind);
      const warmer = rig.reader();
      const warming = warmer.warm(item, ids(300));
      // The backlog of so many jobs is an estimate.
      await eventually(async () => {
        const asks = (await queue.getPrioritized()).flatMap(({ data }) => data.asks);
        expect(new Set(asks.map(({ key }) => key)).size).toBe(300);
      });
      const read = (who === 'another' ? rig.reader() : warmer).get(item, { id: '299' });
      const { queues } = openOperator(rig);
      await eventually(async () =>
        expect(await queues.state(definitionOf(item).origin.name)).toMatchObject({ misses: 1 }),
      );

      await queue.resume();
      await read;

      expect(await warming).toEqual({ loaded: 300, fresh: 0, absent: 0, failed: 0 });
      expect(order[0]).toBe('299');
      expect(order).toHaveLength(300);
    },
  );

  test('abandoned misses use none of the rate limit, and wait: 0 still loads', async ({ rig }) => {
    const origin = defineOrigin('api', { rateLimit: { max: 1, per: '1h' } });
    const key = defineKey('item:{id}', { ttl: '10m', origin });
    const { order, queue, untilQueued } = await pausedWorker(rig, key, kind);
    const reader = rig.reader();
    const crawl = failureOf(reader.getMany(key, ids(5), { wait: '25s' }));
    await untilQueued(5);
    await reader.getEntry(key, { id: 'wanted' }, { wait: 0 });
    await untilQueued(6);
    await reader.close();
    expect(await crawl).toMatchObject(coded('CLOSED'));
    await untilQueued(1);

    await queue.resume();
    await rig.events.next((event) => event.type === 'load');

    expect(order).toEqual(['wanted']);
    expect(
      rig.events.all.filter((event) => event.type === 'skip' && event.cause === 'unwanted'),
    ).toHaveLength(5);
  });
});
