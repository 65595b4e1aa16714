import { readFileSync } from 'node:fs';
import { createReader, defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { Cluster, Redis } from 'ioredis';
import { expect } from 'vitest';
import { command, startCluster, untilAll } from '../../../scripts/redis-topologies.js';
import { coded, failureOf } from '../../support/failure.js';
import { test } from '../../support/fixture.js';
import type { Rig } from '../../support/rig.js';
import { extraRedis } from '../../support/servers.js';
import { useEveryFeature } from './every-feature.js';

const ranking = defineKey('ranking', { ttl: '10m' });
const handlers = [defineHandler(ranking, { load: () => 1 })];

/** Creates the user of docs/redis.md on each server, and gives a check that nothing was denied to it. */
async function documentedUser(rig: Rig, servers: { port: number }[]) {
  const page = readFileSync(new URL('../../../docs/redis.md', import.meta.url), 'utf8');
  const rule = (/^ACL SETUSER forewarm ([^`]+)/m.exec(page)?.[1] ?? '').replaceAll(
    'forewarm:',
    `${rig.prefix}:`,
  );
  expect(rule).toContain('-@all');
  for (const server of servers)
    await command(server, 'ACL', 'SETUSER', 'forewarm', ...rule.trim().split(/\s+/));
  return async () => {
    for (const server of servers) {
      const denials = (await command(server, 'ACL', 'LOG')) as unknown[];
      expect(
        denials
          .map((denial) => JSON.stringify(denial))
          .filter((text) => !text.includes('"object","client|setinfo"')),
      ).toEqual([]);
    }
  };
}

test.concurrent('the documented ACL rule is enough for every feature, with a replica', async ({ rig }) => {
  const primary = await extraRedis(rig, { args: ['--repl-diskless-sync-delay', '0'] });
  await extraRedis(rig, { args: ['--replicaof', '127.0.0.1', `${primary.port}`] });
  await untilAll([primary], ['INFO', 'replication'], /state=online/);
  const expectNothingDenied = await documentedUser(rig, [primary]);

  const redis = `redis://forewarm:PASSWORD@127.0.0.1:${primary.port}/2`;
  await useEveryFeature(rig, { redis }).finally(expectNothingDenied);
});

test.concurrent('the documented ACL rule is enough on Cluster', async ({ rig }) => {
  const { url, servers, stop } = await startCluster();
  rig.onClose(stop);
  const expectNothingDenied = await documentedUser(rig, servers);

  await useEveryFeature(rig, { redis: url.replace('//', '//forewarm:PASSWORD@') }).finally(
    expectNothingDenied,
  );
});

test.concurrent('without CONFIG, and with a queueRedis beside an evicting cache, every feature works', async ({
  rig,
}) => {
  const noConfig = ['--rename-command', 'CONFIG', ''];
  const cache = await extraRedis(rig, { args: [...noConfig, '--maxmemory-policy', 'allkeys-lru'] });
  const queues = await extraRedis(rig, { args: noConfig });
  await useEveryFeature(rig, { redis: cache.url, queueRedis: queues.url });

  expect(await cache.client.keys(`${rig.prefix}:[qtobs]:*`)).toEqual([]);
  expect(await cache.client.keys(`${rig.prefix}:{*`)).not.toEqual([]);
  expect(await queues.client.keys(`${rig.prefix}:{*`)).toEqual([]);
});

test.concurrent('a worker refuses a Redis that may evict its queues, and names both cures', async ({
  rig,
}) => {
  const { url } = await extraRedis(rig, {
    args: ['--rename-command', 'CONFIG', '', '--maxmemory-policy', 'allkeys-lfu'],
  });
  for (const target of [{ redis: url }, { queueRedis: url }]) {
    expect(await failureOf(rig.worker(handlers, target))).toMatchObject(
      coded('INVALID_CONFIG', /allkeys-lfu.*volatile-lru or noeviction.*queueRedis/),
    );
  }
});

const prefixed = { keyPrefix: 'app:', lazyConnect: true };

test.for([
  ['a URL', 'redis://127.0.0.1:1?keyPrefix=app:'],
  ['options', { port: 1, ...prefixed }],
  ['a client', new Redis({ port: 1, ...prefixed })],
  ['a Cluster', new Cluster([{ port: 1 }], prefixed)],
] as const)('keyPrefix is refused in %s', async ([, redis]) => {
  expect(await failureOf(() => createReader({ redis }))).toMatchObject(coded('INVALID_CONFIG', 'keyPrefix'));
});

test.for([
  'redis://:100%secret@127.0.0.1:1',
  'redis+cluster://:100%secret@127.0.0.1:1',
  'redis+cluster://:secret@127.0.0.1:1,',
  'redis+sentinel://:secret@127.0.0.1:1',
])('the malformed URL %s is refused, without showing its password', async (redis) => {
  const error = await failureOf(() => createReader({ redis }).close());
  expect(error).toMatchObject(coded('INVALID_CONFIG', 'must be a URL'));
  expect(error.message).not.toContain('secret');
});
