import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';
import { type KeySpec, readerProcess, workerProcess } from '../support/processes.js';
import type { Rig } from '../support/rig.js';
import { extraRedis, statistic } from '../support/servers.js';
import { starvedMs } from '../system/history/fleet/starvation.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '1s', tags: () => ['items'] });
const handlers = [defineHandler(item, { load: () => 'loaded' })];
const one = { id: '1' };
/** What a busy machine may add to a deadline. */
const SLACK_MS = 2500;

/** A port that refuses connections. It is the near end of one of the test's own, so no server is given it. */
async function closedPort(rig: Rig): Promise<number> {
  const socket = connect({
    port: rig.redis.options.port as number,
    host: '127.0.0.1',
    localAddress: '127.0.0.1',
  });
  rig.onClose(() => socket.destroy());
  await once(socket, 'connect');
  return socket.localPort as number;
}

async function nowhere(rig: Rig, url: string): Promise<string> {
  return url.replace('%', `127.0.0.1:${await closedPort(rig)}`);
}

/** Time in which this process had no core does not count. */
async function within<T>(ms: number, action: Promise<T>): Promise<T> {
  const starvedBefore = starvedMs();
  const begunAt = performance.now();
  const result = await action;
  expect(performance.now() - begunAt - (starvedMs() - starvedBefore)).toBeLessThan(ms);
  return result;
}

test.concurrent('after 15 s without Redis jobs resume, and readiness tells the truth', {
  timeout: 45_000,
}, async ({ rig }) => {
  const proxy = await rig.proxy();
  const worker = await rig.worker(handlers, { redis: proxy.url });
  await eventually(() => expect(worker.health().ready).toBe(true));

  proxy.cut();
  await eventually(() => expect(worker.health().ready).toBe(false));
  const read = rig.reader().get(item, one, { wait: '40s' });
  for (let second = 0; second < 15; second++) {
    await sleep(1000);
    expect(worker.health()).toMatchObject({ live: true, ready: false });
  }
  proxy.restore();

  expect(await within(10_000, read)).toBe('loaded');
  await eventually(() => expect(worker.health().ready).toBe(true));
});

test.concurrent('while the primary is a replica the worker is unready, and then jobs resume', async ({
  rig,
}) => {
  const { url, client } = await extraRedis(rig);
  const worker = await rig.worker(handlers, { redis: url });
  const reader = rig.reader({ redis: url, redisTimeout: '1s' });

  await client.replicaof('127.0.0.1', await closedPort(rig));
  await eventually(() => expect(worker.health()).toMatchObject({ live: true, ready: false }));
  expect(await failureOf(reader.invalidate(item, one))).toMatchObject(coded('REDIS_UNAVAILABLE'));
  await client.replicaof('NO', 'ONE');

  await eventually(async () => expect(await reader.get(item, one)).toBe('loaded'), 10_000);
  await eventually(() => expect(worker.health().ready).toBe(true));
});

test.concurrent.for([
  'redis://%',
  'redis+cluster://%',
  'redis+sentinel://%/primary',
  'cut',
  'blackhole',
] as const)('every call settles on time: %s', async (fault, { rig }) => {
  const proxy = await rig.proxy();
  const broken = fault === 'cut' || fault === 'blackhole';
  const reader = rig.reader({
    redis: broken ? proxy.url : await nowhere(rig, fault),
    redisTimeout: '500ms',
  });
  if (broken) {
    await eventually(() => reader.invalidate(item, one));
    proxy[fault]();
  }

  const calls = [
    reader.get(item, one),
    reader.getMany(item, ids(500)),
    reader.set(item, one, 'value'),
    reader.refresh(item, one),
    reader.invalidate(item, one),
    reader.invalidateTag('items'),
    reader.invalidateAll(item),
  ];
  const failures = await within(1500 + SLACK_MS, Promise.all(calls.map(failureOf)));
  expect(failures).toMatchObject(calls.map(() => coded('REDIS_UNAVAILABLE')));
});

test.concurrent('reads and refreshes that failed in an outage are not sent after it', async ({
  soloRig: rig,
}) => {
  const proxy = await rig.proxy();
  proxy.blackhole();
  const reader = rig.reader({ redis: proxy.url, redisTimeout: '500ms' });
  await Promise.all(
    ids(1000)
      .flatMap((params) => [reader.get(item, params), reader.refresh(item, params)])
      .map(failureOf),
  );

  proxy.restore();
  await eventually(() => reader.invalidateAll(item));
  await eventually(() => reader.getEntry(item, one, { wait: 0 }));

  expect(await statistic(rig.redis, 'keyspace_misses')).toBeLessThan(500);
  expect(await statistic(rig.redis, 'total_commands_processed')).toBeLessThan(500);
});

test.concurrent('a worker does not start without Redis', async ({ rig }) => {
  const starting = rig.worker(handlers, { redis: await nowhere(rig, 'redis://%'), redisTimeout: '500ms' });
  expect(await within(5500 + SLACK_MS, failureOf(starting))).toMatchObject(coded('REDIS_UNAVAILABLE'));
});

const key: KeySpec = ['ranking', { ttl: '10m', wait: '20s' }];

test.concurrent.for(['cut', 'blackhole', 'restore'] as const)(
  'with a hung handler, stop and close end on time, twice, and the processes exit: %s',
  async (fault, { rig }) => {
    const proxy = await rig.proxy();
    const connection = { redis: proxy.url, prefix: rig.prefix, redisTimeout: '2s' };
    const [worker, reader] = await Promise.all([
      workerProcess(rig, { key, connection }),
      readerProcess(rig, { key, connection }),
    ]);
    const read = reader.getEntry().catch((error) => error.code);
    await worker.loads.next();

    proxy[fault]();
    // Past BullMQ's watchdog, which then tries to replace its blocking connection.
    await sleep(2500);
    const stops = [1, 2].flatMap(() => [
      worker.child.call('stop', { timeout: '500ms' }),
      reader.child.call('close'),
    ]);
    await within(2600 + SLACK_MS, Promise.all(stops));

    expect(await read).toMatch(/^(CLOSED|REDIS_UNAVAILABLE)$/);
    await Promise.all([worker.child.close(), reader.child.close()]);
    // A worker that cannot reach Redis leaves its lease to expire.
    if (fault !== 'restore') await rig.redis.del(await rig.keys());
  },
);

test.concurrent.for(['redis://%', 'redis+cluster://%', 'redis+sentinel://%/primary'])(
  'a reader whose Redis was never up lets its process exit: %s',
  async (url, { rig }) => {
    const reader = await readerProcess(rig, { key, connection: { redis: await nowhere(rig, url) } });
    await expect(reader.getEntry()).rejects.toMatchObject(coded('REDIS_UNAVAILABLE'));
    await reader.child.close();
  },
);
