import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { Cluster } from 'ioredis';
import { expect } from 'vitest';
import type { RedisServer } from '../../../scripts/redis-server.js';
import { command, startCluster } from '../../../scripts/redis-topologies.js';
import { slotOf } from '../../../src/redis/client.js';
import { eventually } from '../../support/eventually.js';
import { coded, failureOf } from '../../support/failure.js';
import { test } from '../../support/fixture.js';
import { ids } from '../../support/ids.js';
import type { Rig } from '../../support/rig.js';
import { useEveryFeature } from './every-feature.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '20s' });
const items = ids(60);

async function clusterOf(rig: Rig, options?: Parameters<typeof startCluster>[0]) {
  const cluster = await startCluster(options);
  rig.onClose(cluster.stop);
  const onEach = (...words: [string, ...string[]]) =>
    Promise.all(cluster.servers.map((server) => command(server, ...words)));
  /** Stores `items`, each with its id as its value. */
  const fill = async () => {
    const reader = rig.reader({ redis: cluster.url, redisTimeout: '20s' });
    await Promise.all(items.map((params) => reader.set(item, params, params.id)));
    await reader.close();
  };
  return { ...cluster, onEach, fill };
}

function calls(stats: unknown, name: string): number {
  return Number(new RegExp(`cmdstat_${name}:calls=(\\d+)`).exec(String(stats))?.[1] ?? 0);
}

test.concurrent('every feature works, with entries and queues spread over the shards', async ({ rig }) => {
  const { url, onEach } = await clusterOf(rig);
  await useEveryFeature(rig, { redis: url });

  const shardsWith = async (glob: string) => (await onEach('KEYS', glob)).filter((keys) => String(keys));
  expect(await shardsWith(`${rig.prefix}:{seat:*`)).toHaveLength(3);
  expect((await shardsWith(`${rig.prefix}:q:*:meta`)).length).toBeGreaterThan(1);
});

test.concurrent("an application's Cluster gives its address, but not its scaleReads", async ({ rig }) => {
  const { servers, onEach } = await clusterOf(rig, { replicas: true });
  const seeds = servers.map(({ port }) => ({ host: '127.0.0.1', port }));
  const redis = new Cluster(seeds, { scaleReads: 'slave', lazyConnect: true });
  await useEveryFeature(rig, { redis });

  const replicas = (await onEach('INFO', 'commandstats')).slice(3);
  expect(replicas.map((stats) => calls(stats, '(?:get|hget|hlen|zcard)'))).toEqual([0, 0, 0]);
  expect(redis.status).toBe('wait');
});

test.concurrent('hits are plain GETs, in one pipeline per shard', async ({ rig }) => {
  const { url, onEach, fill } = await clusterOf(rig);
  await fill();
  // Its counts of reads go elsewhere, so that the Cluster sees nothing but the reads.
  const reader = rig.reader({ redis: url, queueRedis: rig.connection.redis });
  await reader.getMany(item, items);
  await onEach('CONFIG', 'RESETSTAT');

  expect(await Promise.all(items.map((params) => reader.get(item, params)))).toEqual(
    items.map(({ id }) => id),
  );

  const shards = await onEach('INFO', 'commandstats', 'stats');
  expect(shards.reduce<number>((sum, stats) => sum + calls(stats, 'get'), 0)).toBe(items.length);
  for (const stats of shards) {
    expect(calls(stats, 'eval(?:sha)?')).toBe(0);
    // Some of these socket reads are the test's own.
    expect(Number(/total_reads_processed:(\d+)/.exec(String(stats))?.[1])).toBeLessThan(calls(stats, 'get'));
  }
});

async function withFrozenShard(rig: Rig) {
  const { url, servers, onEach, fill } = await clusterOf(rig);
  await onEach('CONFIG', 'SET', 'cluster-require-full-coverage', 'no');
  await fill();
  const [shard] = servers as [RedisServer];
  const names = String(await command(shard, 'KEYS', '*'));
  const lost = items.filter(({ id }) => names.includes(`{item:${id}}`));
  const kept = items.filter((params) => !lost.includes(params));
  const reader = rig.reader({ redis: url, redisTimeout: '2s' });
  await eventually(() => reader.getMany(item, items));
  process.kill(shard.pid, 'SIGSTOP');
  expect(await failureOf(reader.getMany(item, lost))).toMatchObject(coded('REDIS_UNAVAILABLE'));
  return { reader, lost, kept, thaw: () => process.kill(shard.pid, 'SIGCONT') };
}

test.concurrent("a shard that is down fails its own keys at once, and no other shard's", async ({ rig }) => {
  const { reader, lost, kept, thaw } = await withFrozenShard(rig);

  expect(await failureOf(reader.getMany(item, lost))).toMatchObject(
    coded('REDIS_UNAVAILABLE', 'the shard at'),
  );
  expect(await reader.getMany(item, kept)).toEqual(kept.map(({ id }) => id));
  thaw();
  await eventually(() => reader.getMany(item, lost));
});

test.concurrent('a shard that came back while nobody was reading serves the next read', async ({ rig }) => {
  const { reader, lost, thaw } = await withFrozenShard(rig);
  thaw();
  // Any read that asked whether it is back would be the one under test.
  await sleep(4000);

  expect(await reader.getMany(item, lost)).toEqual(lost.map(({ id }) => id));
});

test.concurrent('reads follow a slot while it moves, and an invalidation follows it after', async ({
  rig,
}) => {
  const { url, servers, onEach, fill } = await clusterOf(rig);
  await fill();
  await rig.worker([defineHandler(item, { load: () => 'loaded' })], { redis: url });
  const reader = rig.reader({ redis: url });
  const [source, target] = servers as [RedisServer, RedisServer];
  const [sourceId, targetId] = (await onEach('CLUSTER', 'MYID')) as [string, string];
  const [name] = (await command(source, 'KEYS', `${rig.prefix}:{item:*:1`)) as [string];
  const params = { id: /\{item:(\d+)\}/.exec(name)?.[1] as string };
  const slot = slotOf(name);

  await command(target, 'CLUSTER', 'SETSLOT', slot, 'IMPORTING', sourceId);
  await command(source, 'CLUSTER', 'SETSLOT', slot, 'MIGRATING', targetId);
  expect(await reader.get(item, params)).toBe(params.id);
  const keys = (await command(source, 'CLUSTER', 'GETKEYSINSLOT', slot, 100)) as string[];
  await command(source, 'MIGRATE', '127.0.0.1', target.port, '', 0, 5000, 'KEYS', ...keys);
  expect(await reader.get(item, params)).toBe(params.id);
  expect(await failureOf(reader.invalidateAll(item))).toMatchObject(
    coded('REDIS_UNAVAILABLE', 'slots moved'),
  );
  for (const server of [target, source]) await command(server, 'CLUSTER', 'SETSLOT', slot, 'NODE', targetId);

  await reader.invalidate(item, params);
  expect(await reader.get(item, params)).toBe('loaded');
  await reader.invalidateAll(item);
  expect(new Set(await reader.getMany(item, items))).toEqual(new Set(['loaded']));
});

test.concurrent("a worker refuses a plain URL that leads to a Cluster's node", async ({ rig }) => {
  const { servers } = await clusterOf(rig, { shards: 1 });
  const starting = rig.worker([defineHandler(item, { load: () => 1 })], { redis: servers[0]?.url });
  expect(await failureOf(starting)).toMatchObject(coded('INVALID_CONFIG', 'redis+cluster://'));
});

test.concurrent('a Cluster that is slow to give its slots has all of redisTimeout', async ({ rig }) => {
  const { servers } = await clusterOf(rig);
  const [{ pid, port }] = servers as [RedisServer];
  process.kill(pid, 'SIGSTOP');
  const thawed = sleep(3000).then(() => process.kill(pid, 'SIGCONT'));
  const read = rig
    .reader({ redis: `redis+cluster://127.0.0.1:${port}`, redisTimeout: '20s' })
    .getEntry(item, { id: '1' }, { wait: 0 });

  expect(await read.finally(() => thawed)).toMatchObject({ status: 'miss' });
});

test.concurrent('invalidateAll works on primaries that are flagged nofailover', async ({ rig }) => {
  const { url, onEach, fill } = await clusterOf(rig);
  await fill();
  await onEach('CONFIG', 'SET', 'cluster-replica-no-failover', 'yes');

  await rig.reader({ redis: url }).invalidateAll(item);

  expect(await onEach('KEYS', '*:1')).toEqual([[], [], []]);
});
