import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { freePort } from '../../scripts/redis-server.js';
import { fill } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import type { TcpProxy } from '../support/proxy.js';

const ranking = defineKey('ranking', { ttl: '10m', wait: '20s' });
const redisTimeout = '500ms';
/** Far above `redisTimeout`, for a busy machine, and far below `wait`. */
const DEADLINE_MS = 5000;

async function expectUnavailable(read: Promise<unknown>): Promise<void> {
  const begunAt = performance.now();
  expect(await failureOf(read)).toMatchObject(coded('REDIS_UNAVAILABLE'));
  expect(performance.now() - begunAt).toBeLessThan(DEADLINE_MS);
}

test.concurrent('a read rejects when Redis was never up', async ({ rig }) => {
  const redis = `redis://127.0.0.1:${await freePort()}`;
  await expectUnavailable(rig.reader({ redis, redisTimeout }).get(ranking));
});

test.concurrent.for<[string, (proxy: TcpProxy) => unknown]>([
  ['resets connections', (proxy) => proxy.cut()],
  ['drops packets', (proxy) => proxy.blackhole()],
  ['answers too late', (proxy) => proxy.hold()],
])('reads reject while Redis %s, and recover unaided', async ([, breakNetwork], { rig }) => {
  await fill(rig, ranking, 'value');
  const proxy = await rig.proxy();
  const reader = rig.reader({ redis: proxy.url, redisTimeout });
  const served = () => eventually(async () => expect(await reader.get(ranking)).toBe('value'));
  await served();

  breakNetwork(proxy);
  await expectUnavailable(reader.get(ranking));
  proxy.restore();

  await served();
});

test.concurrent('a hit does not wait for the queue, even when it asks for a refresh', async ({ rig }) => {
  const eager = defineKey('ranking', { ttl: '1ms', stale: '10m' });
  await fill(rig, eager, 'value');
  const proxy = await rig.proxy();
  proxy.blackhole();
  const reader = rig.reader({ queueRedis: proxy.url, redisTimeout: '1m' });

  expect(await reader.getEntry(eager)).toMatchObject({ status: 'stale', waited: false });
  expect(rig.events.all).toContainEqual(expect.objectContaining({ type: 'ask', reason: 'stale' }));
  proxy.cut();
});
