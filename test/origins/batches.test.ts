import { defineKey } from 'forewarm';
import { createTestReader, runHandler } from 'forewarm/testing';
import { defineHandler, type LoadItem } from 'forewarm/worker';
import { expect } from 'vitest';
import { z } from 'zod';
import { entryNames, headerOf } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';
import { workerProcess } from '../support/processes.js';
import { onlyQueue, untilBacklog } from '../support/queues.js';

const spec = ['item:{id}', { ttl: '10m', wait: '25s' }] as const;
const item = defineKey(spec[0], { ...spec[1], value: z.string(), tags: ({ id }) => [`tag:${id}`] });

function batching(
  each = ({ params, resolve }: LoadItem<typeof item>): unknown => resolve(params.id),
  batchSize = 100,
) {
  const sizes: number[] = [];
  const handler = defineHandler(item, {
    batchSize,
    async loadMany(items) {
      sizes.push(items.length);
      await Promise.all(items.map(each));
    },
  });
  return { handler, sizes };
}

const mixed = ({ params: { id }, resolve, reject }: LoadItem<typeof item>) => {
  if (id === '0') resolve('good');
  if (id === '1') reject(new Error('bad row'));
  if (id === '2') resolve(2 as never);
};
const MIXED = [
  { status: 'fresh', value: 'good' },
  { error: coded('LOAD_FAILED', 'bad row') },
  { error: coded('INVALID_VALUE') },
  { status: 'absent' },
];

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

test.concurrent('a bad item fails alone, and one left alone is absent', async ({ rig }) => {
  const { handler, sizes } = batching(mixed);
  await rig.worker([handler]);

  expect(await rig.reader().getEntries(item, ids(4))).toMatchObject(MIXED);
  expect(sizes[0]).toBe(4);
});

test.concurrent('forewarm/testing settles items as a worker does', async () => {
  const { handler } = batching(mixed);

  expect(await createTestReader({ handlers: [handler] }).getEntries(item, ids(4))).toMatchObject(MIXED);
  expect(await runHandler(handler, { id: '0' })).toBe('good');
  expect(await failureOf(runHandler(handler, { id: '1' }))).toMatchObject(coded('LOAD_FAILED', 'bad row'));
});

test.concurrent.for<[string, () => unknown, string]>([
  ['throws', () => Promise.reject(new Error('no database')), 'no database'],
  ['returns its rows', () => ['row'], 'item.resolve'],
])('a loadMany that %s stores nothing as absent', async ([, loadMany, message], { rig }) => {
  await rig.worker([defineHandler(item, { loadMany: loadMany as () => void })]);

  const error = coded('LOAD_FAILED', message);
  expect(await rig.reader().getEntries(item, ids(2))).toMatchObject([{ error }, { error }]);
  expect(await entryNames(rig)).toEqual([]);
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

test.concurrent.for([
  { size: 31, bad: ['15'] },
  { size: 100, bad: ['0'] },
  { size: 100, bad: ['99'] },
  { size: 100, bad: ['0', '1', '2', '3', '4', '5', '6', '7'] },
  { size: 64, bad: ['1', '40', '41'] },
])('of $size keys, $bad make loadMany throw, and fail alone', async ({ size, bad }, { rig }) => {
  let calls = 0;
  await rig.worker([
    defineHandler(item, {
      backoff: { min: '1m' },
      loadMany(items) {
        calls++;
        if (items.some(({ params }) => bad.includes(params.id))) throw new Error('out of range');
        for (const { resolve } of items) resolve('good');
      },
    }),
  ]);

  const entries = await rig.reader().getEntries(item, ids(size));

  expect(ids(size).filter((_, index) => entries[index]?.status !== 'fresh')).toEqual(
    bad.map((id) => ({ id })),
  );
  expect(calls).toBeLessThanOrEqual(bad.length * (2 * Math.log2(size) + 3));
});

test.concurrent('a loadMany that throws for every key is not called for each of them', async ({ rig }) => {
  let calls = 0;
  const loadMany = () => Promise.reject(new Error(`no database, call ${++calls}`));
  await rig.worker([defineHandler(item, { loadMany, backoff: { min: '1m' } })]);

  const entries = await rig.reader().getEntries(item, ids(100));

  expect(entries).toMatchObject(ids(100).map(() => ({ error: coded('LOAD_FAILED', 'no database') })));
  expect(calls).toBeLessThanOrEqual(2 * Math.log2(100) + 3);
});
