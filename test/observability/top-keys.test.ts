import { expect } from 'vitest';
import type { TopKeys } from '../../src/observability/top-keys.js';
import { test } from '../support/fixture.js';
import { openStores } from '../support/stores.js';

async function addMany(topKeys: TopKeys, prefix: string, keys: number, count: number): Promise<void> {
  for (let start = 0; start < keys; start += 256) {
    const flush = Array.from({ length: 256 }, (_, i) => ({
      name: `${prefix}${start + i}`,
      count,
      params: '',
    }));
    await topKeys.add('slug', 'reads', flush);
  }
}

test('a key that turns hot gets onto a full ranking, though no one flush outweighs its last key', async ({
  rig,
}) => {
  const { topKeys } = openStores(rig);
  await addMany(topKeys, 'old', 2048, 100);
  for (let flush = 0; flush < 100; flush++) {
    await topKeys.add('slug', 'reads', [
      { name: 'new', count: 30, params: '' },
      { name: `once${flush}`, count: 1, params: '' },
    ]);
  }
  expect(await topKeys.top('slug', 'reads', { limit: 1 })).toMatchObject([{ name: 'new' }]);
});

test('a flood of keys that are read once stays bounded, and none of them looks hot', async ({ rig }) => {
  const { topKeys, names } = openStores(rig);
  await topKeys.add('slug', 'reads', [{ name: 'hot', count: 1000, params: '' }]);
  await addMany(topKeys, 'cold', 25_600, 1);

  const [ranks = '', details = ''] = names.ranking('slug', 'reads');
  expect([await rig.redis.zcard(ranks), await rig.redis.hlen(details)]).toEqual([2048, 2048]);
  expect(await topKeys.top('slug', 'reads', { limit: 10, minPerMinute: 1 })).toMatchObject([{ name: 'hot' }]);
});

test('the details of evicted ranks do not stay behind', async ({ rig }) => {
  const { topKeys, names } = openStores(rig);
  const [ranks = '', details = ''] = names.ranking('slug', 'reads');
  await addMany(topKeys, 'old', 256, 1);
  await rig.redis.del(ranks);
  await topKeys.add('slug', 'reads', [{ name: 'new', count: 1, params: '' }]);
  expect(await rig.redis.hkeys(details)).toEqual(['new']);
});
