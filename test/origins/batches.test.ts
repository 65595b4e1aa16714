import { expect } from 'vitest';
import { batching, item, spec } from '../support/batching.js';
import { entryNames, headerOf } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';
import { workerProcess } from '../support/processes.js';
import { onlyQueue, untilBacklog } from '../support/queues.js';

test.concurrent('a worker killed mid-batch strands none of its keys, though nobody asks again', async ({
  rig,
}) => {
  const doomed = await workerProcess(rig, { key: spec, handler: { batchSize: 10 } });
  const reader = rig.reader();
  await reader.getEntries(item, ids(5), { wait: 0 });
  await Promise.all(ids(5).map(() => doomed.loads.next()));
  await rig.worker([batching().handler]);

  await doomed.child.kill();

  await eventually(async () => expect(await entryNames(rig)).toHaveLength(5));
  expect(await reader.getMany(item, ids(5), { wait: 0 })).toEqual(['0', '1', '2', '3', '4']);
});

test.concurrent('a getMany of 50 cold keys is one call, and a lone miss does not wait for company', async ({
  rig,
}) => {
  const { handler, sizes } = batching();
  await Promise.all([rig.worker([handler]), rig.worker([handler])]);
  const reader = rig.reader();

  expect(await reader.getMany(item, ids(50))).toEqual(ids(50).map(({ id }) => id));
  expect(await reader.get(item, { id: 'lone' })).toBe('lone');
  expect(sizes).toEqual([50, 1]);
});

test.concurrent('keys from several readers share calls, up to batchSize', async ({ rig }) => {
  const { handler, sizes } = batching(undefined, 20);
  const worker = await rig.worker([handler], { concurrency: 1 });
  const queue = onlyQueue(worker);
  await queue.pause();
  const reads = [0, 10, 20].map((from) => rig.reader().getMany(item, ids(10, from)));
  await untilBacklog(worker, 30);

  await queue.resume();
  await Promise.all(reads);

  expect(sizes).toEqual([20, 10]);
});

test.concurrent('each item has its own tags, TTL and previous value', async ({ rig }) => {
  const { handler } = batching(async ({ params: { id }, previous, setTtl, resolve }) => {
    if (id === '0') setTtl('1m');
    resolve(`${(await previous()) ?? ''}${id}`);
  });
  await rig.worker([handler]);
  const reader = rig.reader();
  await reader.getMany(item, ids(3));
  const headers = await Promise.all((await entryNames(rig)).map((name) => headerOf(rig, name)));
  expect(headers.map(({ ttl }) => ttl <= 60_000)).toEqual([true, false, false]);

  await Promise.all(ids(3).map((params) => reader.refresh(item, params)));
  await eventually(async () => expect(await reader.getMany(item, ids(3))).toEqual(['00', '11', '22']));

  await reader.invalidateTag('tag:1');
  expect(await reader.getMany(item, ids(3))).toEqual(['00', '1', '22']);
});

test.concurrent('refreshes that are asked for together share a job and a call', async ({ rig }) => {
  const { handler, sizes } = batching();
  const queue = onlyQueue(await rig.worker([handler]));

  await rig.reader().getEntries(item, ids(5), { wait: 0 });

  await eventually(async () =>
    expect(await queue.getCompleted()).toMatchObject([{ returnvalue: '5 stored' }]),
  );
  expect(sizes).toEqual([5]);
});
