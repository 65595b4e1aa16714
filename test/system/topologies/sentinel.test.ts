import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { Redis } from 'ioredis';
import { expect } from 'vitest';
import type { RedisServer } from '../../../scripts/redis-server.js';
import { command, SENTINEL_GROUP, startSentinel, untilAll } from '../../../scripts/redis-topologies.js';
import { eventually } from '../../support/eventually.js';
import { failureOf } from '../../support/failure.js';
import { test } from '../../support/fixture.js';
import { ids } from '../../support/ids.js';
import type { Rig } from '../../support/rig.js';
import { useEveryFeature } from './every-feature.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '20s' });
const one = { id: '1' };
const at = ({ port }: RedisServer) => ({ host: '127.0.0.1', port });

async function sentinelOf(rig: Rig) {
  const group = await startSentinel();
  rig.onClose(group.stop);
  const [primary, replica] = group.servers as [RedisServer, RedisServer];
  const tellSentinels = (...words: (string | number)[]) =>
    Promise.all(group.sentinels.map((sentinel) => command(sentinel, 'SENTINEL', ...words)));
  // A stall must not pass for a dead server, abort a failover, or make the Sentinels stand still.
  await tellSentinels('SET', SENTINEL_GROUP, 'down-after-milliseconds', 60_000, 'failover-timeout', 60_000);
  await tellSentinels('DEBUG', 'tilt-trigger', 60_000);
  /** A failover's first step, which no client hears of. */
  async function promote(): Promise<void> {
    await command(replica, 'REPLICAOF', 'NO', 'ONE');
    await preventDemotion(replica);
    await untilAll([primary], ['INFO', 'replication'], /connected_slaves:0/);
  }
  return { ...group, primary, replica, tellSentinels, promote };
}

/** By a new reader, whose deadline leaves time to connect. Waiting for a replica would still make it reject. */
async function expectConfirmed(rig: Rig, redis: string): Promise<void> {
  await expect(rig.reader({ redis, redisTimeout: '20s' }).invalidate(item, one)).resolves.toMatchObject({
    reloaded: 0,
  });
}

/** Not by the error's message: after a stall the call's deadline passes before the wait ends. */
async function expectUnconfirmed(reader: ReturnType<Rig['reader']>, server: RedisServer): Promise<void> {
  // Or a slow start could use up the deadline before the write is sent.
  await eventually(() => reader.getEntry(item, one, { wait: 0 }));
  await command(server, 'CONFIG', 'RESETSTAT');
  expect(await failureOf(reader.invalidate(item, one))).toMatchObject({ code: 'REDIS_UNAVAILABLE' });
  await untilAll([server], ['INFO', 'commandstats'], /cmdstat_wait/);
}

function preventDemotion(server: RedisServer): Promise<unknown> {
  return command(server, 'ACL', 'SETUSER', 'default', '-slaveof', '-replicaof');
}

test.concurrent('every feature works through a URL; options and a client lead to the same primary', async ({
  rig,
}) => {
  const { url, sentinels } = await sentinelOf(rig);
  await useEveryFeature(rig, { redis: url });

  const options = {
    name: SENTINEL_GROUP,
    sentinels: sentinels.map(at),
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
  const { url, primary, promote, tellSentinels } = await sentinelOf(rig);
  const reader = rig.reader({ redis: url });
  await rig.reader({ redis: url }).set(item, one, 'old');
  await eventually(() => reader.get(item, one));
  // Until the reader has been running for a while.
  await untilAll([primary], ['CLIENT', 'LIST'], /age=([2-9]|\d\d) .*cmd=mget/);

  await promote();
  // The Sentinels forget the replica, which leaves only what the reader has seen for itself.
  await tellSentinels('RESET', SENTINEL_GROUP);

  await expectUnconfirmed(reader, primary);
});

test.concurrent('nor is the write of a reader that connects only after the promotion', async ({ rig }) => {
  const { url, primary, sentinels, promote } = await sentinelOf(rig);
  await untilAll(sentinels, ['SENTINEL', 'REPLICAS', SENTINEL_GROUP], /master-link-status,ok/);
  await promote();

  await expectUnconfirmed(rig.reader({ redis: url }), primary);
});

test.concurrent('a primary whose replica is down, or that has none, confirms writes alone', async ({
  rig,
}) => {
  const { url, replica, sentinels, tellSentinels } = await sentinelOf(rig);
  await replica.stop();
  await tellSentinels('SET', SENTINEL_GROUP, 'down-after-milliseconds', 1000);
  await untilAll(sentinels, ['SENTINEL', 'REPLICAS', SENTINEL_GROUP], /s_down/);
  await expectConfirmed(rig, url);

  await tellSentinels('RESET', SENTINEL_GROUP);
  await untilAll(sentinels, ['INFO', 'sentinel'], /slaves=0/);
  await expectConfirmed(rig, url);
});

test.concurrent('after a failover the new primary confirms writes alone, and the old one does not', async ({
  rig,
}) => {
  const { url, primary, replica, sentinels } = await sentinelOf(rig);
  await eventually(() => command(sentinels[0] as RedisServer, 'SENTINEL', 'FAILOVER', SENTINEL_GROUP));
  await preventDemotion(primary);
  await untilAll(sentinels, ['SENTINEL', 'REPLICAS', SENTINEL_GROUP], new RegExp(`,port,${primary.port},`));
  await expectConfirmed(rig, url);

  // As if it had been given the old address just before the announcement, and had subscribed just after.
  const late = rig.reader({
    redis: {
      name: SENTINEL_GROUP,
      sentinels: sentinels.map(at),
      natMap: { [`127.0.0.1:${replica.port}`]: at(primary) },
    },
  });
  await expectUnconfirmed(late, primary);
});
