import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { entryNames } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';
import { tagIndex } from '../support/tag-index.js';

const item = defineKey('item:{id}', { ttl: '1d', tags: ({ id }) => [`item:${id}`, 'all'] });

test('the index forgets the members of evicted entries, and no others', async ({ rig }) => {
  const reader = rig.reader({ onEvent: undefined });
  const store = (from: number) => Promise.all(ids(1100, from).map((params) => reader.set(item, params, 1)));
  await store(0);
  await store(1100);
  await rig.redis.unlink(await rig.keys(`${rig.prefix}:{*`));

  await store(2200);

  await eventually(async () => expect(await rig.redis.zcard(tagIndex(rig).members)).toBeLessThan(3300));
  expect(await reader.invalidateTag('all')).toMatchObject({ removed: 1100 });
  expect(await entryNames(rig)).toEqual([]);
});
