import { defineKey, type InvalidationProgress } from 'forewarm';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { gate } from '../support/gate.js';
import { ids } from '../support/ids.js';
import { cachedIds, contract } from './contract.js';

const product = defineKey('product:{id}', { ttl: '10m', tags: ({ id }) => [`product:${id}`, 'shop'] });

async function stocked(cache, count: number) {
  const reader = await cache.open();
  await Promise.all(ids(count).map((params) => reader.set(product, params, 1)));
  return reader;
}

contract((test) => {
  test('every invalidation says how many entries it removed', async ({ cache }) => {
    const reader = await stocked(cache, 10);
    const removed = (count: number) => ({ removed: count, reloaded: 0 });

    expect(await reader.invalidate(product, { id: '0' })).toEqual(removed(1));
    expect(await reader.invalidate(product, { id: '0' })).toEqual(removed(0));
    expect(await reader.invalidateMany(product, ids(3))).toEqual(removed(2));
    expect(await reader.invalidateTag('product:3')).toEqual(removed(1));
    expect(await reader.invalidateTag(new Set(['product:4', 'product:5', 'none']))).toEqual(removed(2));
    expect(await reader.invalidateTag([])).toEqual(removed(0));
    expect(await reader.invalidateAll(product)).toEqual(removed(4));
  });

  test('invalidateMany takes from its source no faster than it applies it, and reports progress', async ({
    cache,
  }) => {
    const reader = await stocked(cache, 200);
    const progress: InvalidationProgress[] = [];
    let furthestAhead = 0;
    function* source() {
      for (const [taken, params] of ids(4000).entries()) {
        furthestAhead = Math.max(furthestAhead, taken - (progress.at(-1)?.done ?? 0));
        yield params;
      }
    }

    await reader.invalidateMany(product, source(), { onProgress: (counts) => progress.push(counts) });

    expect(furthestAhead).toBeLessThan(1200);
    expect(progress.at(-1)).toEqual({ done: 4000, removed: 200, reloaded: 0 });
  });

  test('a key is invalidated though its source then falls silent', async ({ cache }) => {
    const reader = await stocked(cache, 2);
    const resumed = [gate(), gate()];
    async function* source() {
      for (const [index, params] of ids(2).entries()) {
        yield params;
        await resumed[index]?.opened;
      }
    }

    const invalidating = reader.invalidateMany(product, source());
    for (const [index, { open }] of resumed.entries()) {
      await eventually(async () => expect(await cachedIds(reader, product, ids(2))).toHaveLength(1 - index));
      open();
    }

    expect(await invalidating).toEqual({ removed: 2, reloaded: 0 });
  });

  test('a bad item stops an array before any key, and a stream after those before it', async ({ cache }) => {
    const reader = await stocked(cache, 2);
    const source = [{ id: '0' }, { id: 5 as never }, { id: '1' }];

    expect(await failureOf(reader.invalidateMany(product, source))).toMatchObject(
      coded('INVALID_PARAMS', 'id'),
    );
    expect(await cachedIds(reader, product, ids(2))).toHaveLength(2);
    expect(await failureOf(reader.invalidateMany(product, source.values()))).toMatchObject(
      coded('INVALID_PARAMS', 'id'),
    );
    expect(await cachedIds(reader, product, ids(2))).toHaveLength(1);
  });

  test('bad sources and options are refused', async ({ cache }) => {
    const reader = await cache.open();

    expect(await failureOf(reader.invalidateMany(product, { id: '1' } as never))).toMatchObject(
      coded('INVALID_PARAMS', 'iterable'),
    );
    expect(await failureOf(reader.invalidateTag(['a', '']))).toMatchObject(coded('INVALID_PARAMS', 'tag'));
    expect(await failureOf(reader.invalidateAll(product, { relaod: true } as never))).toMatchObject(
      coded('INVALID_CONFIG', 'relaod'),
    );
  });
});
