import { defineKey, defineOrigin, type Key, type ReaderOptions } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { entryNames } from '../../support/entries.js';
import { eventually } from '../../support/eventually.js';
import { coded, failureOf } from '../../support/failure.js';
import { test } from '../../support/fixture.js';
import { heldHandler } from '../../support/held-handler.js';
import { ids } from '../../support/ids.js';
import type { Rig } from '../../support/rig.js';

const lasting = { ttl: '10m', wait: '20s' } as const;
const item = defineKey('item:{id}', { ...lasting, local: '1m' });
const one = { id: '1' };
const probe = defineKey('probe', lasting);

/** A reader that knows that Redis is gone. */
async function cutOff(rig: Rig, fallback: ReaderOptions['fallback']) {
  const proxy = await rig.proxy();
  proxy.cut();
  const reader = rig.reader({ redis: proxy.url, fallback });
  expect(await failureOf(reader.get(probe))).toMatchObject(coded('REDIS_UNAVAILABLE'));
  return { reader, proxy };
}

async function turns(count = 5): Promise<void> {
  for (let turn = 0; turn < count; turn++) await new Promise(setImmediate);
}

test.concurrent('reads of one key share a load, and later ones share the next', async ({ rig }) => {
  const { handler, loads } = heldHandler(item);
  const { reader } = await cutOff(rig, [handler]);
  const crowd = () => Promise.all(Array.from({ length: 200 }, () => reader.get(item, one)));

  const early = crowd();
  const first = await loads.next();
  const late = crowd();
  await turns();
  expect(loads.all).toHaveLength(1);
  first.resolve('first');
  (await loads.next()).resolve('second');

  expect(new Set(await early)).toEqual(new Set(['first']));
  expect(new Set(await late)).toEqual(new Set(['second']));
  expect(loads.all).toHaveLength(2);
});

test.concurrent.for([
  [undefined, 8],
  [3, 3],
] as const)('under a concurrency of %s, %i calls run at once', async ([concurrency, most], { rig }) => {
  const key: Key = defineKey('item:{id}', {
    ...lasting,
    origin: defineOrigin('api', { ...(concurrency && { concurrency }), maxBacklog: 20 }),
  });
  const { handler, loads } = heldHandler(key);
  const { reader } = await cutOff(rig, [handler]);

  const entries = reader.getEntries(key, ids(21));
  await eventually(() => expect(loads.all).toHaveLength(most));
  await turns();
  expect(loads.all).toHaveLength(most);
  for (let count = 0; count < 20; count++) (await loads.next()).resolve('value');

  expect(await entries).toMatchObject([
    ...new Array(20).fill({ value: 'value' }),
    { error: coded('OVERLOADED') },
  ]);
});

test.concurrent('nothing is stored, and the fallback ends with the outage', async ({ rig }) => {
  let calls = 0;
  const { reader, proxy } = await cutOff(rig, [defineHandler(item, { load: () => ++calls })]);
  expect([await reader.get(item, one), await reader.get(item, one)]).toEqual([1, 2]);

  proxy.restore();
  await eventually(() => reader.getEntry(probe, undefined, { wait: 0 }));
  expect(await entryNames(rig)).toEqual([]);
  await rig.worker([defineHandler(item, { load: () => 'from a worker' })]);
  await eventually(async () => expect(await reader.get(item, one)).toBe('from a worker'));
});

test.concurrent('once dropped packets are known of, a read waits for no timer', async ({ rig }) => {
  const proxy = await rig.proxy();
  proxy.blackhole();
  const fallback = [defineHandler(item, { load: () => 'value' })];
  const reader = rig.reader({ redis: proxy.url, redisTimeout: '500ms', fallback });
  expect(await reader.get(item, one)).toBe('value');

  expect(await Promise.race([reader.get(item, one), turns()])).toBe('value');
});

test.concurrent("a read ends with its wait, or with the handler's timeout or error", async ({ rig }) => {
  const { handler, loads } = heldHandler(item, { timeout: '2s' });
  const { reader } = await cutOff(rig, [handler]);

  const patient = failureOf(reader.get(item, one));
  expect(await failureOf(reader.get(item, one, { wait: '100ms' }))).toMatchObject(
    coded('WAIT_TIMEOUT', 'fallback'),
  );
  expect(await failureOf(reader.get(item, one, { wait: 0 }))).toMatchObject(coded('REDIS_UNAVAILABLE'));
  expect(await patient).toMatchObject(coded('LOAD_FAILED', 'timed out'));
  expect((await loads.next()).ctx.signal.aborted).toBe(true);

  const failing = failureOf(reader.get(item, one));
  (await loads.next()).reject(new Error('no database'));
  expect(await failing).toMatchObject(coded('LOAD_FAILED', 'no database'));
});

test.concurrent('loadMany gets batches, and an item left alone is absent', async ({ rig }) => {
  const sizes: number[] = [];
  const handler = defineHandler(item, {
    batchSize: 10,
    loadMany(items) {
      sizes.push(items.length);
      for (const each of items) if (each.params.id !== '0') each.resolve(each.params.id);
    },
  });
  const { reader } = await cutOff(rig, [handler]);

  expect(await reader.getMany(item, ids(25))).toEqual([undefined, ...ids(24, 1).map(({ id }) => id)]);
  expect(sizes).toEqual([10, 10, 5]);
});

test.concurrent('retryAfter pauses the fallback, even from a batch that settled every item', async ({
  rig,
}) => {
  const starts: number[] = [];
  const handler = defineHandler(item, {
    loadMany(items, ctx) {
      for (const each of items) each.resolve('value');
      if (starts.push(performance.now()) === 1) throw ctx.retryAfter('500ms');
    },
  });
  const { reader } = await cutOff(rig, [handler]);

  await reader.get(item, one);
  await reader.get(item, one);

  const [first, second] = starts as [number, number];
  expect(second - first).toBeGreaterThanOrEqual(500);
});

test.concurrent('close rejects running and queued reads, and aborts the load', async ({ rig }) => {
  const { handler, loads } = heldHandler(item);
  const { reader } = await cutOff(rig, [handler]);
  const running = failureOf(reader.get(item, one));
  const { ctx } = await loads.next();
  const queued = failureOf(reader.get(item, one));
  await turns();

  await reader.close();

  expect([await running, await queued]).toMatchObject([coded('CLOSED'), coded('CLOSED')]);
  expect(ctx.signal.aborted).toBe(true);
  expect(loads.all).toHaveLength(1);
});

test.concurrent('a read that Redis fails while the reader closes starts no load', async ({ rig }) => {
  let calls = 0;
  const { reader } = await cutOff(rig, [defineHandler(item, { load: () => ++calls })]);
  await turns(1);
  const read = failureOf(reader.get(item, one));
  const closed = new Promise((resolve) => process.nextTick(() => resolve(reader.close())));

  expect(await read).toMatchObject(coded('CLOSED'));
  await closed;
  expect(calls).toBe(0);
});
