import { defineHandler, type Worker } from 'forewarm/worker';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';
import type { Rig } from '../support/rig.js';
import { item, send, serve, startShop } from './shop.js';

/** Presses a button of the worker's only queue. */
async function buttonsOf(rig: Rig, worker: Worker) {
  const url = `${await serve(rig, worker)}queues/api/queues/${encodeURIComponent(onlyQueue(worker).name)}`;
  return (path: string, body?: object) => send(`${url}/${path}`, { method: 'PUT', body });
}

test('Retry loads the key, in its backoff and when it is fresh', async ({ rig }) => {
  const { worker, calls } = await startShop(rig, () =>
    calls.length === 1 ? Promise.reject(new Error('shut')) : calls.length,
  );
  const [queue, press, reader] = [onlyQueue(worker), await buttonsOf(rig, worker), rig.reader()];
  await reader.refresh(item, { name: 'a' });
  await eventually(async () => expect(await queue.getFailedCount()).toBe(1));

  for (const [state, value] of [
    ['failed', 2],
    ['completed', 3],
  ] as const) {
    await press(`retry/${state}`);
    await untilUnfinished(queue, 0);
    expect(calls).toHaveLength(value);
    expect(await reader.get(item, { name: 'a' })).toBe(value);
  }
});

test('Empty drops the queued refreshes, and their keys can be queued again', async ({ rig }) => {
  const { worker, calls } = await startShop(rig);
  const [press, reader] = [await buttonsOf(rig, worker), rig.reader()];
  await press('pause');
  await Promise.all(Array.from({ length: 100 }, (_, index) => reader.refresh(item, { name: `${index}` })));
  await press('empty');
  await press('resume');

  await reader.refresh(item, { name: '7' });
  await untilUnfinished(onlyQueue(worker), 0);
  expect(calls).toEqual(['7']);
});

test('limits cannot be set, and the answer says where they can', async ({ rig }) => {
  const { worker } = await startShop(rig);
  const press = await buttonsOf(rig, worker);
  const refusal = { status: 409, json: { message: expect.stringContaining('defineOrigin') } };
  expect(await press('concurrency', { concurrency: 1 })).toMatchObject(refusal);
  expect(await press('rate-limit', { max: 1, duration: 1000 })).toMatchObject(refusal);
  expect(await onlyQueue(worker).getGlobalConcurrency()).toBeNull();
});

test("a failed batch has each key's error, and the handler's stack once", async ({ rig }) => {
  const queryTheShop = (name: string) => new Error(`no ${name} today`);
  const handler = defineHandler(item, {
    loadMany(items) {
      for (const each of items) each.reject(queryTheShop(each.params.name));
    },
  });
  const queue = onlyQueue(await rig.worker([handler]));
  await rig.reader().warm(item, [{ name: 'tea' }, { name: 'milk' }]);
  await untilUnfinished(queue, 0);

  const [job] = await queue.getFailed();
  expect(job?.failedReason).toBe(
    'Loading item:tea failed: no tea today\nLoading item:milk failed: no milk today',
  );
  expect(job?.stacktrace?.[0]).toMatch(
    /^Loading item:tea .*\n +at queryTheShop .*\n( +at .*\n)+Loading item:milk .*$/,
  );
});
