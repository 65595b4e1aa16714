import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey, defineOrigin } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { examine } from '../../src/admin/doctor/doctor.js';
import { judgeServer } from '../../src/admin/doctor/redis.js';
import { fleetStatus } from '../../src/admin/fleet/status.js';
import { topKeys } from '../../src/admin/fleet/top.js';
import { topLines } from '../../src/cli/views/top.js';
import { stateKey } from '../../src/redis/names.js';
import { serverInfo } from '../../src/redis/server-info.js';
import { entryNames } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { leases } from '../support/leases.js';
import { onlyQueue } from '../support/queues.js';
import type { Rig } from '../support/rig.js';
import { extraRedis, statistic } from '../support/servers.js';
import { openOperator } from './shop.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '20s', origin: defineOrigin('shop', {}) });
const IDS = ['a', 'b', 'c'];

/** Waits until these are all the findings that are not `ok`. */
function finds(rig: Rig, expected: RegExp[], connection = {}): Promise<unknown> {
  const operator = openOperator(rig, connection);
  return eventually(async () => {
    const found = (await examine(operator)).filter(({ level }) => level !== 'ok');
    expect(
      found.map((each) => `${each.level} ${each.check} ${each.subject}: ${each.message}. ${each.cure}`),
    ).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  });
}

const NO_WORKER = /^problem workers/;

test('an old version', async ({ rig }) => {
  const servers = await serverInfo(openOperator(rig).connections.cache);
  const levels = (version: string) =>
    servers.map((server) => judgeServer({ ...server, version }, true)[0]?.level);
  expect(['6.2.14', '7.0.0', '10.0.0'].flatMap(levels)).toEqual(['problem', 'ok', 'ok']);
});

test('a replica', async ({ rig, filePort }) => {
  const { url } = await extraRedis(rig, { args: ['--replicaof', '127.0.0.1', `${filePort}`] });
  await finds(rig, [/^problem role .*Connect to the primary/], { redis: url });
});

test('a user without channels, and a server without WAIT', async ({ rig }) => {
  const { url, client } = await extraRedis(rig, { args: ['--rename-command', 'WAIT', ''] });
  await client.acl('SETUSER', 'default', 'resetchannels');
  await finds(rig, [/^problem channels redis:/, /^advice wait redis:.*failover/, NO_WORKER], { redis: url });
});

test("an evicting policy is a problem only for the queues' Redis", async ({ rig }) => {
  const { url, port } = await extraRedis(rig, { args: ['--maxmemory-policy', 'allkeys-lru'] });
  await finds(rig, [NO_WORKER], { redis: url, queueRedis: rig.connection.redis });
  await finds(rig, [new RegExp(`^problem eviction 127.0.0.1:${port}:`), NO_WORKER], { queueRedis: url });
});

test.for([
  ['noeviction', /^problem memory .*Writes fail/],
  ['volatile-lru', /^advice memory .*Each evicted entry/],
] as const)('a full Redis under %s', async ([policy, finding], { rig }) => {
  const { url, client } = await extraRedis(rig, { args: ['--maxmemory-policy', policy] });
  await client.config('SET', 'maxmemory', (await statistic(client, 'used_memory')) >> 1);
  await finds(rig, [finding, NO_WORKER], { redis: url });
});

test('a version that no worker serves', async ({ rig }) => {
  await rig.worker([defineHandler(item, { load: () => 1 })]);
  await rig.reader().getEntry(defineKey('item:{id}', { ttl: '10m', version: 2 }), { id: 'a' }, { wait: 0 });
  await finds(rig, [/^problem unserved item:\{id\} v2: No worker .* ten minutes: 1\./]);
});

test('a paused queue', async ({ rig }) => {
  await onlyQueue(await rig.worker([defineHandler(item, { load: () => 1 })])).pause();
  await rig.reader().refresh(item, { id: 'a' });
  await finds(rig, [/^problem paused origin shop: The queue is paused, with 1 waiting/]);
});

test('a job that has waited long', async ({ rig }) => {
  const { handler, loads } = heldHandler(item);
  const queue = onlyQueue(await rig.worker([handler], { concurrency: 1 }));
  const reader = rig.reader();
  await reader.refresh(item, { id: 'running' });
  await loads.next();
  // The worker fetches one job ahead.
  for (const id of ['fetched', 'waiting']) await reader.refresh(item, { id });
  for (const job of await queue.getPrioritized())
    await job.updateData({ ...job.data, at: job.data.at - 60_000 });
  await finds(rig, [/^advice behind origin shop: 2 waiting, the oldest for 1m/]);
});

test('loads that fail', async ({ rig }) => {
  const load = ({ id }: { id: string }) => (id === 'good' ? id : Promise.reject(new Error('shut')));
  await rig.worker([defineHandler(item, { load, backoff: { min: '1m', max: '1m' } })]);
  await rig.reader().getEntries(
    item,
    [...IDS, 'good'].map((id) => ({ id })),
  );
  await finds(rig, [/^problem failing item:\{id\} v1: 3 of 4 loads failed.*shut.*staleIfError/]);
});

test('a key that has killed three workers, until it is invalidated', async ({ rig }) => {
  await rig.worker([defineHandler(item, { load: () => 1 })]);
  const [reader, operator] = [rig.reader(), openOperator(rig)];
  // As a worker leaves it that died while it loaded this key alone.
  const state = stateKey(operator.connections.names.entry(item.pattern, 1, 'item:a'));
  await rig.redis
    .multi()
    .hset(state, { token: '0 dead', until: 1, deaths: 2, isolated: 1 })
    .pexpire(state, 60_000)
    .exec();
  await expect(reader.get(item, { id: 'a' })).rejects.toThrow('quarantined');

  await finds(rig, [/^problem quarantined item:\{id\} v1: item:a is quarantined/]);
  expect(topLines(await topKeys(operator, 'failures', 9), 'failures')[1]).toMatch(
    /^item:a .*missing, quarantined/,
  );
  await reader.invalidate(item, { id: 'a' });
  await finds(rig, []);
  expect(await reader.get(item, { id: 'a' })).toBe(1);
});

test('reads that are shed', async ({ rig }) => {
  const busy = defineKey('busy:{id}', {
    ttl: '10m',
    wait: '20s',
    origin: defineOrigin('small', { concurrency: 1, maxBacklog: 1 }),
  });
  const { handler } = heldHandler(busy);
  await rig.worker([handler]);
  const reader = rig.reader();
  for (let id = 0; id < 20; id++) reader.get(busy, { id: `${id}` }).catch(() => {});
  await finds(rig, [
    /^problem shedding busy:\{id\} v1: (\d+) of \1 reads got OVERLOADED lately, from origin small/,
  ]);
  expect(await reader.metrics()).toMatch(/^forewarm_shed_reads_total\{.*\} 1\d$/m);
});

test('an open breaker', async ({ rig }) => {
  let up = true;
  await rig.worker([defineHandler(item, { load: () => (up ? 1 : Promise.reject(new Error('shut'))) })]);
  const reader = rig.reader();
  await reader.getMany(
    item,
    IDS.map((id) => ({ id })),
  );
  up = false;
  for (let id = 0; id < 20; id++) await reader.get(item, { id: `${id}` }).catch(() => {});
  await finds(rig, [/^problem breaker item:\{id\} v1: .*origin shop fails, such as with .*shut/]);
  expect((await fleetStatus(openOperator(rig))).queues).toMatchObject([{ breakers: ['item:{id}'] }]);
});

test.for([
  ['wait', { ttl: '10m', wait: '50ms' }],
  ['ttl', { ttl: '50ms' }],
] as const)('a load that is slow for its %s', async ([name, options], { rig }) => {
  const slow = defineKey('slow:{id}', options);
  await rig.worker([defineHandler(slow, { load: () => sleep(50, 'value') })]);
  const reader = rig.reader();
  for (const id of IDS) await reader.refresh(slow, { id });
  await finds(rig, [new RegExp(`^advice slow-load .* ${name} is only 50ms. Raise ${name}`)]);
});

/** Has three keys loaded, and calls `disturb` while their loads run. */
async function disturbLoads(rig: Rig, disturb: () => Promise<unknown>): Promise<void> {
  const { handler, loads } = heldHandler(item);
  await rig.worker([handler]);
  const reader = rig.reader();
  for (const id of IDS) await reader.refresh(item, { id });
  const running = await Promise.all(IDS.map(() => loads.next()));
  await disturb();
  for (const load of running) load.resolve('value');
}

test('loads that are invalidated while they run', async ({ rig }) => {
  await disturbLoads(rig, () => rig.reader().invalidateAll(item));
  await finds(rig, [/^advice discarded item:\{id\} v1: 3 of 3 loads were invalidated/]);
});

test('leases that are evicted', async ({ rig }) => {
  await disturbLoads(rig, async () => rig.redis.del(await leases(rig)));
  await finds(rig, [/^advice lost-leases item:\{id\} v1: 3 loads lost their lease, and 0 took/]);
});

test('misses long before the TTL are not blamed on expiry', async ({ rig }) => {
  await rig.worker([defineHandler(item, { load: () => 1 })]);
  const reader = rig.reader();
  for (let eviction = 0; eviction < 4; eviction++) {
    await reader.get(item, { id: 'a' });
    await rig.redis.del(await entryNames(rig));
  }
  await reader.close();
  const operator = openOperator(rig);
  await eventually(async () =>
    expect((await examine(operator)).at(-1)).toMatchObject({
      level: 'ok',
      message: expect.stringMatching(/reads 4, loads [4-8]/),
    }),
  );
});
