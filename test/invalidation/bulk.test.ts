import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { entryNames } from '../support/entries.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';

const product = defineKey('product:{id}', { ttl: '10m', tags: ({ id }) => [`product:${id}`, 'shop'] });

test('5,000 calls of invalidateTag at once succeed, and count each entry once', async ({ rig }) => {
  const reader = rig.reader({ onEvent: undefined });
  await Promise.all(ids(1000).map((params) => reader.set(product, params, 1)));

  const results = await Promise.all(ids(5000).map(({ id }) => reader.invalidateTag(`product:${id}`)));

  expect(results.reduce((sum, { removed }) => sum + removed, 0)).toBe(1000);
  expect(await entryNames(rig)).toEqual([]);
});
