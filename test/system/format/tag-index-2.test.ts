// What format 2 of the tag index put in Redis. Every later release must open it: add to this file, never edit it.
import { defineKey, type Reader } from 'forewarm';
import { expect } from 'vitest';
import { test } from '../../support/fixture.js';

const product = defineKey('product:{id}', { ttl: '1h' });
const EPOCH = 2669610292;

test.for([
  ['~18:k:QP7Ehp:product:a', (reader: Reader) => reader.invalidate(product, { id: 'a' })],
  ['~8:p:QP7Ehp', (reader: Reader) => reader.invalidateAll(product)],
  ['~8:t:shop:7', (reader: Reader) => reader.invalidateTag('shop:7')],
  ['~2:t:', (reader: Reader) => reader.invalidateTag('any')],
] as const)('a value that inherited %s is found', async ([tag, invalidate], { rig }) => {
  const index = `${rig.prefix}:t:{tags}`;
  const page = `${rig.prefix}:{page}Fd5FqO:1`;
  await rig.redis.set(page, 'an entry');
  await rig.redis.hset(`${index}:meta`, { format: 2, epoch: EPOCH });
  await rig.redis.zadd(`${index}:members`, 0, tag + page);
  await rig.redis.zadd(`${index}:expiry`, (Date.now() + 3_600_000) * 1000, tag + page);
  await rig.redis.sadd(`${index}:inputs`, 'QP7Ehp');

  expect(await invalidate(rig.reader())).toMatchObject({ removed: 1 });

  expect(await rig.redis.hgetall(`${rig.prefix}:patterns`)).toEqual({
    inputs: 'complete',
    'input QP7Ehp': expect.stringMatching(/^\d+$/),
  });
});
