import { setTimeout as sleep } from 'node:timers/promises';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { stateKey } from '../../src/redis/names.js';
import { entryNames, fill, MINUTE } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';

test('a waiter refuses a discarded result that a failover brings back', async ({ rig }) => {
  const score = defineKey('score', { ttl: '10m', wait: '20s' });
  await fill(rig, score, 'old');
  const [name = ''] = await entryNames(rig);
  const parked = (await rig.redis.getBuffer(name)) as Buffer;
  const state = stateKey(name);
  const reader = rig.reader();
  await reader.invalidate(score);
  await sleep(2);
  // The second look shows that it has dealt with the first.
  async function untilItHasLooked(): Promise<void> {
    await rig.redis.hdel(state, 'wanted');
    for (let look = 0; look < 2; look++) {
      await eventually(async () => expect(await rig.redis.hdel(state, 'wanted')).toBe(1));
    }
  }

  const read = reader.get(score);
  await untilItHasLooked();
  // The state on a replica that has the invalidation, but not the claim that followed it.
  await rig.redis.hset(state, { settled: 'earlier', parked, parkedUntil: Date.now() + MINUTE });
  await Promise.race([read, untilItHasLooked()]);
  await rig.worker([defineHandler(score, { load: () => 'new' })]);

  expect(await read).toBe('new');
});
