import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { ids } from '../support/ids.js';
import { onlyQueue, untilPending, untilUnfinished } from '../support/queues.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '25s' });

test('behind a backlog, keys of a single-key handler wait without a job each, and load once', async ({
  rig,
}) => {
  const loaded: string[] = [];
  const queue = onlyQueue(
    await rig.worker([defineHandler(item, { load: ({ id }) => loaded.push(id) && id })]),
  );
  await queue.pause();
  const all = ids(250);
  const reader = rig.reader();
  const backlog = reader.getMany(item, all.slice(0, 128));
  await untilUnfinished(queue, 128);
  const behind = reader.getMany(item, all.slice(128));

  // The first 128 have their own, and one more stands for the rest.
  await untilPending(rig, 122);
  await untilUnfinished(queue, 129);
  await queue.resume();

  expect((await Promise.all([backlog, behind])).flat()).toEqual(all.map(({ id }) => id));
  expect(loaded).toHaveLength(250);
});

test('a job of several keys gives way to a waiting reader when the origin turns slow', async ({ rig }) => {
  const order: string[] = [];
  const [held, slow] = [gate(), gate()];
  const handler = defineHandler(item, {
    async load({ id }) {
      order.push(id);
      if (order.length === 1) return id;
      held.open();
      await slow.opened;
      return id;
    },
  });
  const queue = onlyQueue(await rig.worker([handler], { concurrency: 1 }));
  const reader = rig.reader();
  await queue.pause();
  await Promise.all([
    reader.refresh(item, { id: 'a' }),
    reader.refresh(item, { id: 'b' }),
    reader.refresh(item, { id: 'c' }),
  ]);
  // How many keys a job takes depends on the handler's speed, so this one is put together by hand.
  const jobs = await queue.getJobs(['prioritized']);
  const asks = jobs.flatMap(({ data }) => data.asks).sort((a, b) => a.key.localeCompare(b.key));
  await queue.drain();
  await queue.add('run', { ...jobs[0]?.data, asks }, { priority: 2 });
  await queue.resume();
  await held.opened;

  const read = reader.get(item, { id: 'urgent' });
  await untilUnfinished(queue, 2);
  await sleep(60);
  slow.open();
  await read;
  await untilUnfinished(queue, 0);

  expect(order).toEqual(['a', 'b', 'urgent', 'c']);
});
