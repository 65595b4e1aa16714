import { defineKey, defineOrigin } from 'forewarm';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';

test('a pause does not fail a read whose load has begun', async ({ rig }) => {
  const origin = defineOrigin('api', { rateLimit: { max: 1, per: '1h' } });
  const key = defineKey('item:{id}', { ttl: '10m', wait: '20s', origin });
  const { handler, loads } = heldHandler(key);
  await rig.worker([handler]);
  const proxy = await rig.proxy();
  const release = proxy.hold();
  // It looks, finds no lease, and its ask is slow.
  const reader = rig.reader({ queueRedis: proxy.url, redisTimeout: '20s' });
  const read = reader.get(key, { id: 'a' }).catch((error) => error.message);
  await rig.events.next((event) => event.type === 'ask');
  const other = rig.reader();
  await other.refresh(key, { id: 'a' });
  const load = await loads.next();
  await other.refresh(key, { id: 'b' });
  const [limiter = ''] = await rig.keys('*:limiter');
  await eventually(async () => expect(await rig.redis.pttl(limiter)).toBeGreaterThan(60_000));

  release();
  // Replies come in order: after these it has heard of the pause, and has looked once more.
  await reader.refresh(key, { id: 'b' });
  await reader.getEntry(key, { id: 'b' }, { wait: 0 });
  load.resolve('value');

  expect(await read).toBe('value');
});
