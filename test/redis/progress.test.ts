import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { extraRedis, statistic } from '../support/servers.js';
import { openConnections } from './connections.js';
import { startRelay } from './relay.js';

const block = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

test('time in which the event loop is blocked counts neither for a call nor for connecting', async ({
  rig,
}) => {
  const connected = openConnections(rig, { redisTimeout: '400ms' }).cache;
  await connected.run((client) => client.ping());
  const socketsBefore = await connected.run((client) => client.client('ID'));
  const connecting = openConnections(rig, { redisTimeout: '400ms' }).cache;

  const calls = [connected, connecting].map((connection) => connection.run((client) => client.ping()));
  block(900);

  expect(await Promise.all(calls)).toEqual(['PONG', 'PONG']);
  expect(await connected.run((client) => client.client('ID'))).toBe(socketsBefore);
});

test.concurrent('a call may wait behind others for longer than the timeout, while Redis answers them', async ({
  rig,
}) => {
  const { cache } = openConnections(rig, { redisTimeout: '1s' });
  // Each holds up the connection for 0.1 to 0.2 s.
  const calls = Array.from({ length: 22 }, () => cache.run((client) => client.blpop(rig.prefix, 0.1)));

  expect(await Promise.all(calls)).toEqual(calls.map(() => null));
});

test.concurrent('a silent Redis fails every call that waits for it', async ({ rig }) => {
  const { cache } = openConnections(rig, { redisTimeout: '500ms' });
  const calls = [cache.run((client) => client.blpop(rig.prefix, 0)), cache.run((client) => client.ping())];

  expect(await Promise.all(calls.map(failureOf))).toMatchObject(calls.map(() => coded('REDIS_UNAVAILABLE')));
  await rig.redis.client('KILL', 'USER', rig.prefix);
});

test.concurrent.for(['silently', 'with a reset'] as const)(
  'a call survives an idle connection that a proxy has dropped %s',
  async (how, { rig }) => {
    const relay = await startRelay(rig, rig.connection.redis);
    const { cache } = openConnections(rig, { redis: relay.url, redisTimeout: '2s' });
    await cache.run((client) => client.ping());
    await relay.idleFor(700);
    relay.forget(how);

    expect(await cache.run((client) => client.ping())).toBe('PONG');
  },
);

test.concurrent('so does a miss, whose result comes on another of them', async ({ rig }) => {
  const item = defineKey('item:{id}', { ttl: '10m', wait: '20s' });
  await rig.worker([defineHandler(item, { load: ({ id }) => id })]);
  const relay = await startRelay(rig, rig.connection.redis);
  const reader = rig.reader({ redis: relay.url, redisTimeout: '2s' });
  await reader.get(item, { id: 'before' });
  await relay.idleFor(700);
  relay.forget('silently');

  expect(await reader.get(item, { id: 'after' })).toBe('after');
});

test('the commands of one turn leave in one write', async ({ rig }) => {
  const { url, client: admin } = await extraRedis(rig);
  const { cache } = openConnections(rig, { redis: url });
  await cache.run((client) => client.ping());
  const before = await statistic(admin, 'total_reads_processed');

  const pings = Array.from({ length: 5 }, () => {
    block(5);
    return cache.run((client) => client.ping());
  });
  await Promise.all(pings);

  // The other is the question itself.
  expect((await statistic(admin, 'total_reads_processed')) - before).toBe(2);
});
