import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { definitionOf } from '../../../src/keys/key.js';
import { ageEntry, entryNames, fill, MINUTE } from '../../support/entries.js';
import { eventually } from '../../support/eventually.js';
import { coded, failureOf } from '../../support/failure.js';
import { test } from '../../support/fixture.js';
import { heldHandler } from '../../support/held-handler.js';
import { ids } from '../../support/ids.js';
import { workerProcess } from '../../support/processes.js';
import { onlyQueue } from '../../support/queues.js';
import { statistic } from '../../support/servers.js';
import { openStores } from '../../support/stores.js';

const spec = ['film:{id}', { ttl: '10m', wait: '25s' }] as const;
const film = defineKey(...spec);
const echo = defineHandler(film, { load: ({ id }) => id });
const one = { id: '1' };

test.concurrent('a miss makes no job, and its reply carries the value', async ({ soloRig: rig }) => {
  const queue = onlyQueue(await rig.worker([echo]));

  expect(await rig.reader().getMany(film, ids(3))).toEqual(['0', '1', '2']);

  expect(await queue.getJobs()).toEqual([]);
  expect(await statistic(rig.redis, 'cmdstat_publish')).toBeGreaterThanOrEqual(4);
});

test.concurrent.for([1000, 1_000_000])(
  'a value of %i bytes arrives, stored or not',
  async (bytes, { rig }) => {
    const load = ({ id }: { id: string }, { setTtl }: { setTtl(ttl: 0): void }) => {
      if (id === '0') setTtl(0);
      return id.repeat(bytes);
    };
    await rig.worker([defineHandler(film, { load })]);

    expect(await rig.reader().getMany(film, ids(2))).toEqual(['0'.repeat(bytes), '1'.repeat(bytes)]);
    expect(await entryNames(rig)).toHaveLength(1);
  },
);

test.concurrent('a reply that is on its way does not answer a read that follows an invalidation', async ({
  rig,
}) => {
  const { handler, loads } = heldHandler(film);
  await rig.worker([handler]);
  const proxy = await rig.proxy();
  const reader = rig.reader({ redis: proxy.url });
  const early = reader.get(film, one);
  const load = await loads.next();
  const release = proxy.hold();
  load.resolve('old');
  await rig.events.next(({ type }) => type === 'load');
  await rig.reader().invalidate(film, one);

  const late = reader.get(film, one);
  release();
  (await loads.next()).resolve('new');

  expect(await late).toBe('new');
  await early;
});

test.concurrent('a key is loaded though its wait was over before the request was sent', async ({ rig }) => {
  await rig.worker([echo]);
  const proxy = await rig.proxy();
  const reader = rig.reader({ redis: proxy.url });
  await reader.get(film, { id: 'connects' });
  const release = proxy.hold();
  const read = reader.getEntries(film, [one], { wait: '1ms' });

  await sleep(5);
  release();
  await read;

  await eventually(async () => expect(await entryNames(rig)).toHaveLength(2));
});

test.concurrent('a key that waits behind a busy worker is loaded by an idle one', async ({ rig }) => {
  const { handler, loads } = heldHandler(film);
  await rig.worker([handler], { concurrency: 1 });
  const reads = rig.reader().getMany(film, ids(2));
  const first = await loads.next();

  await rig.worker([handler], { concurrency: 1 });

  for (const load of [await loads.next(), first]) load.resolve('value');
  expect(await reads).toEqual(['value', 'value']);
});

test.concurrent.for(['pause', 'kill'] as const)(
  'misses get past a listed worker after a %s',
  async (fault, { rig }) => {
    const { child } = await workerProcess(rig, { key: spec });
    await rig.worker([echo]);
    await child[fault]();

    expect(await rig.reader().getMany(film, ids(4))).toEqual(['0', '1', '2', '3']);
    await child.kill();
  },
);

test.concurrent("LOAD_FAILED has the thrown error's name, code and status, and nothing else of it", async ({
  rig,
}) => {
  const thrown = Object.assign(new TypeError('gone'), { code: 'E_GONE', status: 410, query: 'a secret' });
  await rig.worker([defineHandler(film, { load: () => Promise.reject(thrown), backoff: { min: '1m' } })]);

  // The second read is told by the key's backoff.
  for (const reader of [rig.reader(), rig.reader()]) {
    const { cause } = await failureOf(reader.get(film, one));
    expect({ ...(cause as object) }).toEqual({ name: 'TypeError', code: 'E_GONE', status: 410 });
  }
});

test.concurrent.for(['invalidate', 'invalidateTag', 'invalidateAll'] as const)(
  'a failure that began before %s fails no later read, and starts no backoff',
  async (call, { rig }) => {
    const row = defineKey('row', { ttl: '10m', wait: '25s', tags: () => ['rows'] });
    const { handler, loads } = heldHandler(row, { backoff: { min: '1h' } });
    await rig.worker([handler]);
    const reader = rig.reader();
    const invalidate = () => (call === 'invalidateTag' ? reader[call]('rows') : reader[call](row));
    const early = failureOf(reader.get(row));
    const broken = await loads.next();

    await invalidate();
    const late = failureOf(reader.get(row));
    broken.reject(new Error('before'));
    (await loads.next()).reject(new Error('after'));

    expect([await early, await late]).toMatchObject([
      coded('LOAD_FAILED', 'before'),
      coded('LOAD_FAILED', 'after'),
    ]);
    // The second failure did start one, which the same call ends.
    await invalidate();
    const repaired = reader.get(row);
    (await loads.next()).resolve('repaired');
    expect(await repaired).toBe('repaired');
  },
);

test.concurrent('once one wait has run out, no reader waits for a key that has an old value', async ({
  rig,
}) => {
  const price = defineKey('price', { ttl: '1m', staleIfError: '1h', wait: '1s' });
  await fill(rig, price, 'old');
  await ageEntry(rig, 2 * MINUTE);
  const { handler, loads } = heldHandler(price, { timeout: '1h' });
  await rig.worker([handler]);
  expect(await rig.reader().get(price)).toBe('old');

  const [state = ''] = await rig.keys('*:s');
  expect(await rig.redis.hget(state, 'overdue')).toBe('1000');

  // As if the wait had been an hour, so that a read which did wait would never end.
  await rig.redis.hset(state, 'overdue', 60 * MINUTE);
  const reader = rig.reader();
  expect(await reader.get(price, {}, { wait: '1h' })).toBe('old');
  (await loads.next()).resolve('new');
  await rig.events.next(({ type }) => type === 'load');
  expect(await reader.get(price)).toBe('new');
});

test.concurrent('with no worker, a fallback loads under the lease, in a clean context, and stores', async ({
  rig,
}) => {
  const transaction = new AsyncLocalStorage<string>();
  const seen: unknown[] = [];
  const handler = defineHandler(film, {
    load({ id }) {
      seen.push(transaction.getStore());
      transaction.enterWith('left behind');
      return id;
    },
  });
  const readers = [1, 2, 3].map(() => rig.reader({ fallback: [handler] }));

  const values = await Promise.all(
    readers.map((reader) => transaction.run('request', () => reader.getMany(film, ids(2)))),
  );

  expect(values).toEqual(readers.map(() => ['0', '1']));
  expect(seen).toEqual([undefined, undefined]);
  expect(await entryNames(rig)).toHaveLength(2);
});

test.concurrent('a worker stores nothing under a key that the params do not spell', async ({ rig }) => {
  const queue = onlyQueue(await rig.worker([echo]));
  const definition = definitionOf(film);

  const params = definition.naming.pack({ id: '2' });
  await openStores(rig).producer.enqueue(definition, 'refresh', {
    key: 'film:1',
    reason: 'manual',
    params,
    seen: 0,
  });

  await eventually(async () =>
    expect(await queue.getFailed()).toMatchObject([
      { failedReason: expect.stringContaining('spell another key') },
    ]),
  );
  expect(await entryNames(rig)).toEqual([]);
});

test.concurrent.for(['noeviction', 'volatile-lru'])(
  'a Redis that is full under %s answers misses, and recovers',
  async (policy, { soloRig: rig }) => {
    const queue = onlyQueue(await rig.worker([echo]));
    const reader = rig.reader();
    await reader.get(film, { id: 'earlier' });
    await rig.redis.config('SET', 'maxmemory-policy', policy, 'maxmemory', '1');

    expect(await reader.getMany(film, ids(3))).toEqual(['0', '1', '2']);

    await rig.redis.config('SET', 'maxmemory', '0');
    await reader.refresh(film, one);
    await eventually(async () => expect(await queue.getCompletedCount()).toBe(1));
    expect(await reader.get(film, one, { wait: 0 })).toBe('1');
  },
);

test.concurrent.for(['noeviction', 'volatile-lru'])(
  'a reader that starts on a Redis that is full under %s is answered, or told so if it may not subscribe',
  async (policy, { soloRig: rig }) => {
    await rig.worker([echo]);
    await rig.redis.config('SET', 'maxmemory-policy', policy, 'maxmemory', '1');
    const refusesSubscribers = JSON.stringify(await rig.redis.command('INFO', 'subscribe')).includes(
      'denyoom',
    );
    const reader = rig.reader();

    const read = reader.getMany(film, ids(3));
    if (refusesSubscribers)
      expect(await failureOf(read)).toMatchObject(coded('REDIS_UNAVAILABLE', 'Raise its maxmemory'));
    else expect(await read).toEqual(['0', '1', '2']);

    await rig.redis.config('SET', 'maxmemory', '0');
    expect(await reader.get(film, { id: 'later' })).toBe('later');
  },
);

test.concurrent('jobs that fill Redis are dropped, since none can be taken', async ({ soloRig: rig }) => {
  const queue = onlyQueue(await rig.worker([echo]));
  await queue.pause();
  const reader = rig.reader();
  await Promise.all(ids(20).map((params) => reader.refresh(film, params)));

  await rig.redis.config('SET', 'maxmemory', '1');
  await rig.redis.hdel(queue.toKey('meta'), 'paused');

  await eventually(async () => expect(await rig.redis.zcard(queue.toKey('prioritized'))).toBe(0));
  await rig.redis.config('SET', 'maxmemory', '0');
});
