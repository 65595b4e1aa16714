import { defineKey, defineOrigin } from 'forewarm';
import { expect } from 'vitest';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';

test('a pause does not fail a read whose load has begun', async ({ rig }) => {
  const origin = defineOrigin('api', { rateLimit: { max: 1, per: '1h' } });
  const key = defineKey('item:{id}', { ttl: '10m', wait: '20s', origin });
  const { handler, loads } = heldHandler(key);
  await rig.worker([handler]);
  const reader = rig.reader();
  await reader.refresh(key, { id: 'a' });
  const load = await loads.next();
  expect(await failureOf(reader.get(key, { id: 'b' }))).toMatchObject(
    coded('WAIT_TIMEOUT', 'can come in time'),
  );

  const read = reader.get(key, { id: 'a' });
  // Both are refused together, and a reader hears of them in order.
  await failureOf(reader.get(key, { id: 'c' }));
  load.resolve('value');

  expect(await read).toBe('value');
});
