import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { entryNames } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';
import { extraRedis, statistic } from '../support/servers.js';

const film = defineKey('film:{id}', { ttl: '10m', tags: ({ id }) => [`film:${id}`] });
const one = { id: '1' };

test('at maxmemory, every invalidation works, and a refused set removes the old value', async ({
  soloRig: rig,
}) => {
  const ranking = defineKey('ranking', { ttl: '10m' });
  const reader = rig.reader();
  await Promise.all(['1', '2', '3', '4'].map((id) => reader.set(film, { id }, 'old')));
  await reader.set(ranking, undefined, 'old');
  await rig.redis.config('SET', 'maxmemory-policy', 'noeviction', 'maxmemory', 1);
  const refused = coded('REDIS_UNAVAILABLE', 'OOM');

  expect(await failureOf(reader.set(ranking, undefined, 'new'))).toMatchObject(refused);
  expect(await failureOf(reader.set(film, one, 'new'))).toMatchObject(refused);
  expect(await entryNames(rig)).toHaveLength(3);
  await reader.invalidate(film, { id: '2' });
  await reader.invalidateTag('film:3');
  expect(await entryNames(rig)).toHaveLength(1);
  await reader.invalidateAll(film);
  expect(await entryNames(rig)).toEqual([]);
});

async function frozenReplica(rig: Rig) {
  await rig.redis.config('SET', 'repl-diskless-sync-delay', 0);
  const replica = await extraRedis(rig, { args: ['--replicaof', '127.0.0.1', `${rig.redis.options.port}`] });
  await eventually(async () => expect(await rig.redis.info('replication')).toContain('state=online'));
  await rig.reader({ redisTimeout: '20s' }).set(film, one, 'old');
  const [name = ''] = await entryNames(rig);
  expect(await replica.client.exists(name)).toBe(1);
  process.kill(replica.pid, 'SIGSTOP');
  return { ...replica, name };
}

test.concurrent('an invalidation resolves only once a replica has it', async ({ soloRig: rig }) => {
  const replica = await frozenReplica(rig);
  let resolved = false;
  const invalidated = rig
    .reader({ redisTimeout: '20s' })
    .invalidate(film, one)
    .then(() => (resolved = true));

  await eventually(async () => expect(await statistic(rig.redis, 'blocked_clients')).toBe(1));
  expect(resolved).toBe(false);
  process.kill(replica.pid, 'SIGCONT');
  await invalidated;

  expect(await replica.client.exists(replica.name)).toBe(0);
});

test.concurrent('while the replica is frozen, writes reject and reads go on', async ({ soloRig: rig }) => {
  const ranking = defineKey('ranking', { ttl: '10m' });
  await rig.reader().set(ranking, undefined, 'kept');
  await frozenReplica(rig);
  const reader = rig.reader({ redisTimeout: '1s' });
  const writes = [
    reader.invalidate(film, one),
    reader.set(film, one, 'new'),
    reader.invalidateTag('film:1'),
  ].map(failureOf);

  expect(await rig.reader().get(ranking)).toBe('kept');
  for (const failure of await Promise.all(writes)) expect(failure.code).toBe('REDIS_UNAVAILABLE');
});
