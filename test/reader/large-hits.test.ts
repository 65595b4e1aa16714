import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { startRelay } from '../redis/relay.js';
import { failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';

const page = defineKey('page:{id}', { ttl: '10m' });

test('the first reads of a pattern find out its size, and the rest follow in order', async ({ rig }) => {
  const batches: number[] = [];
  const relay = await startRelay(rig, rig.connection.redis, (words) => {
    if (words[0] === 'mget') batches.push(words.length - 1);
    return words;
  });
  const writer = rig.reader();
  await Promise.all(ids(100).map((params) => writer.set(page, params, params.id)));
  const reader = rig.reader({ redis: relay.url });

  for (let round = 0; round < 2; round++) {
    expect(await reader.getMany(page, ids(100))).toEqual(ids(100).map(({ id }) => id));
  }
  expect(batches).toEqual([16, 84, 100]);
});

test('reads that wait for room fail with those ahead of them', async ({ rig }) => {
  const proxy = await rig.proxy();
  proxy.cut();
  const reader = rig.reader({ redis: proxy.url });

  const failures = await Promise.all(ids(100).map((params) => failureOf(reader.get(page, params))));
  expect(new Set(failures).size).toBe(1);
});
