import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey, defineOrigin } from 'forewarm';
import { defineHandler, defineWorker } from 'forewarm/worker';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { heldHandler } from '../support/held-handler.js';
import { ids } from '../support/ids.js';
import { onlyQueue, untilBacklog } from '../support/queues.js';

const policy = { ttl: '10m', wait: '25s' } as const;

test.for<[string, object, string]>([
  ['', {}, 'the name'],
  ['a:b', {}, 'the name'],
  ['db', { concurrency: 0 }, 'concurrency'],
  ['db', { concurrency: 1.5 }, 'concurrency'],
  ['db', { rateLimit: { max: 0, per: '1s' } }, 'max'],
  ['db', { rateLimit: { max: 1, per: 1000 } }, 'per'],
  ['db', { rateLimit: { max: 1, per: 0 } }, 'per'],
  ['db', { maxBacklog: 0 }, 'maxBacklog'],
  ['db', { limit: 1 }, 'limit'],
])('defineOrigin(%j, %j) is refused', async ([name, options, named]) => {
  expect(await failureOf(() => defineOrigin(name, options))).toMatchObject(coded('INVALID_CONFIG', named));
});

test('an origin comes from defineOrigin, and one name has one set of limits', async () => {
  const byName = () => defineKey('a', { ...policy, origin: 'db' as never });
  const handlers = [1, 2].map((concurrency) =>
    defineHandler(
      defineKey(`key${concurrency}`, { ...policy, origin: defineOrigin('db', { concurrency }) }),
      { load: () => 1 },
    ),
  );

  expect(await failureOf(byName)).toMatchObject(coded('INVALID_CONFIG', 'defineOrigin'));
  expect(await failureOf(() => defineWorker({ handlers }))).toMatchObject(
    coded('INVALID_CONFIG', 'two origins'),
  );
});

test('2,000 cold keys reach exactly the concurrency limit, and leave no bookkeeping', {
  timeout: 120_000,
}, async ({ rig }) => {
  const key = defineKey('item:{id}', {
    ...policy,
    wait: '2m',
    origin: defineOrigin('db', { concurrency: 10 }),
  });
  const full = gate();
  let [running, peak, calls] = [0, 0, 0];
  const handler = defineHandler(key, {
    async load({ id }) {
      calls++;
      peak = Math.max(peak, ++running);
      if (running === 10) full.open();
      await full.opened;
      await sleep(2);
      running--;
      return id;
    },
  });
  await Promise.all([1, 2, 3, 4].map(() => rig.worker([handler])));

  const values = await Promise.all(
    [0, 500, 1000, 1500].map((from) => rig.reader().getMany(key, ids(500, from))),
  );

  expect(values.flat()).toEqual(ids(2000).map(({ id }) => id));
  expect({ peak, calls }).toEqual({ peak: 10, calls: 2000 });
  await eventually(async () => {
    const names = await rig.keys();
    expect(names.filter((name) => /:(q:.*:\d+|s)$/.test(name))).toEqual([]);
  });
});

test.for(['load', 'loadMany'])(
  'past maxBacklog a miss of a %s key gets OVERLOADED without waiting',
  async (kind, { rig }) => {
    const key = defineKey('item:{id}', {
      ...policy,
      wait: '1h',
      origin: defineOrigin('db', { maxBacklog: 5 }),
    });
    const handler = defineHandler(key, kind === 'load' ? { load: () => undefined } : { loadMany() {} });
    const worker = await rig.worker([handler]);
    const queue = onlyQueue(worker);
    await queue.pause();
    const reader = rig.reader();
    const queued = reader.getMany(key, ids(5));
    await untilBacklog(worker, 5);

    expect(await failureOf(reader.get(key, { id: 'late' }))).toMatchObject(
      coded('OVERLOADED', 'maxBacklog of 5'),
    );

    const asked = gate();
    const joining = rig
      .reader({ onEvent: ({ type }) => type === 'ask' && asked.open() })
      .get(key, { id: '0' });
    await asked.opened;
    await queue.resume();
    await Promise.all([queued, joining]);
    expect(await reader.getEntry(key, { id: 'late' })).toMatchObject({ status: 'absent' });
  },
);

test("an origin that hangs with every slot taken does not hold up another's keys", async ({ rig }) => {
  const slow = defineKey('slow:{id}', { ...policy, origin: defineOrigin('slow') });
  const quick = defineKey('quick:{id}', { ...policy, origin: defineOrigin('quick') });
  const { handler, loads } = heldHandler(slow, { timeout: '1h' });
  await rig.worker([handler, defineHandler(quick, { load: ({ id }) => id })], { concurrency: 2 });
  const reader = rig.reader();
  await reader.getEntries(slow, ids(200), { wait: 0 });
  await Promise.all([loads.next(), loads.next()]);

  expect(await reader.get(quick, { id: '1' })).toBe('1');
  expect(loads.all).toHaveLength(2);
});

test('past maxBacklog every refresh of a key is refused, though several were asked for together', async ({
  rig,
}) => {
  const key = defineKey('item:{id}', { ...policy, origin: defineOrigin('db', { maxBacklog: 5 }) });
  const reader = rig.reader();
  for (const params of ids(5)) await reader.refresh(key, params);

  const results = await Promise.allSettled(ids(3).map(() => reader.refresh(key, { id: 'late' })));

  expect(results).toMatchObject(ids(3).map(() => ({ reason: { code: 'OVERLOADED' } })));
});

test('keys that are asked for again while their jobs are being added get no second job', async ({ rig }) => {
  const key = defineKey('item:{id}', policy);
  const queue = onlyQueue(await rig.worker([defineHandler(key, { load: () => 1 })]));
  await queue.pause();
  const reader = rig.reader();
  const refresh = (count: number) => ids(count).map((params) => reader.refresh(key, params));
  await Promise.all(refresh(1));
  await queue.drain();

  const first = refresh(100);
  await rig.redis.ping();
  await Promise.all([...first, ...refresh(80)]);

  expect((await queue.getPrioritized()).flatMap(({ data }) => data.asks)).toHaveLength(100);
});
