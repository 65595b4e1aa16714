import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { entryNames, headerOf, MINUTE } from '../support/entries.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';

const token = defineKey('token', { ttl: '10m', jitter: 0, wait: '20s' });

async function loadWith(rig: Rig, ttls: readonly string[]): Promise<unknown> {
  const handler = defineHandler(token, {
    load(_params, { setTtl }) {
      for (const ttl of ttls) setTtl(ttl as '1s');
      return 'value';
    },
  });
  await rig.worker([handler]);
  return rig.reader().get(token);
}

test.for([
  [['1m'], MINUTE],
  [['1h'], 10 * MINUTE],
  [['1m', '5m'], MINUTE],
] as const)('setTtl can only shorten: %j gives %i ms', async ([ttls, expected], { rig }) => {
  await loadWith(rig, ttls);
  const [name = ''] = await entryNames(rig);
  expect((await headerOf(rig, name)).ttl).toBe(expected);
  expect(await rig.redis.pttl(name)).toBeLessThanOrEqual(expected);
});

test('with a TTL of 0 the waiter gets the value, and nothing is stored', async ({ rig }) => {
  expect(await loadWith(rig, ['0s'])).toBe('value');
  expect(await entryNames(rig)).toEqual([]);
});

test('a TTL without a unit fails the load', async ({ rig }) => {
  expect(await failureOf(loadWith(rig, ['60']))).toMatchObject(coded('LOAD_FAILED', 'setTtl'));
});
