import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { Redis } from 'ioredis';
import { expect } from 'vitest';
import type { RedisServer } from '../../scripts/redis-server.js';
import { command, SENTINEL_GROUP, startSentinel, untilAll } from '../../scripts/redis-topologies.js';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';
import type { Rig } from '../support/rig.js';
import { useEveryFeature } from './every-feature.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '20s' });
const one = { id: '1' };

async function sentinelOf(rig: Rig) {
  const group = await startSentinel();
  rig.onClose(group.stop);
  const [primary, replica] = group.servers as [RedisServer, RedisServer];
  return { ...group, primary, replica };
}

test.concurrent('every feature works through a URL; options and a client lead to the same primary', async ({
  rig,
}) => {
  const { url, sentinels } = await sentinelOf(rig);
  await useEveryFeature(rig, { redis: url });

  const options = {
    name: SENTINEL_GROUP,
    sentinels: sentinels.map(({ port }) => ({ host: '127.0.0.1', port })),
  };
  await rig.reader({ redis: options }).set(item, one, 'by options');
  const byClient = rig.reader({ redis: new Redis({ ...options, role: 'slave', lazyConnect: true }) });
  expect(await byClient.get(item, one)).toBe('by options');
  await byClient.set(item, one, 'by a client');
  expect(await rig.reader({ redis: url }).get(item, one)).toBe('by a client');
});

test.concurrent('a failover loses no invalidation, and loads go on', { timeout: 60_000 }, async ({ rig }) => {
  const { url, sentinels, replica } = await sentinelOf(rig);
  const reader = rig.reader({ redis: url, redisTimeout: '2s' });
  const items = ids(2000);
  await eventually(() => Promise.all(items.map((params) => reader.set(item, params, 'old'))));
  await rig.worker(
    [defineHandler(item, { loadMany: (batch) => batch.forEach((each) => void each.resolve('new')) })],
    { redis: url },
  );
  const confirmed: typeof items = [];
  const invalidateNext = async () => {
    const params = items.pop() as typeof one;
    await reader.invalidate(item, params).then(
      () => confirmed.push(params),
      () => {},
    );
  };
  await invalidateNext();

  await eventually(() => command(sentinels[0] as RedisServer, 'SENTINEL', 'FAILOVER', SENTINEL_GROUP));
  await eventually(async () => {
    await invalidateNext();
    for (const sentinel of sentinels)
      expect(String(await command(sentinel, 'INFO', 'sentinel'))).toContain(`:${replica.port},`);
  });
  const before = confirmed.length;
  await eventually(async () => {
    await invalidateNext();
    expect(confirmed.length).toBeGreaterThan(before);
  });

  expect(new Set(await rig.reader({ redis: url }).getMany(item, confirmed))).toEqual(new Set(['new']));
});

test.concurrent("a reader's first write is not confirmed by a primary whose replica was just promoted", async ({
  rig,
}) => {
  const { url, primary, replica } = await sentinelOf(rig);
  const reader = rig.reader({ redis: url });
  await rig.reader({ redis: url }).set(item, one, 'old');
  await eventually(() => reader.get(item, one));
  // Until the reader has been running for a while.
  await untilAll([primary], ['CLIENT', 'LIST'], /age=[2-9] .*cmd=mget/);

  // A failover's first step, which no client hears of.
  await command(replica, 'REPLICAOF', 'NO', 'ONE');
  await untilAll([primary], ['INFO', 'replication'], /connected_slaves:0/);

  expect(await failureOf(reader.invalidate(item, one))).toMatchObject(
    coded('REDIS_UNAVAILABLE', 'no replica confirmed'),
  );
});
