import { defineKey, type InvalidationProgress } from 'forewarm';
import { expect } from 'vitest';
import { entryNames } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { ids } from '../support/ids.js';
import type { Rig } from '../support/rig.js';

const product = defineKey('product:{id}', { ttl: '10m', tags: ({ id }) => [`product:${id}`, 'shop'] });

async function stocked(rig: Rig, count: number) {
  const reader = rig.reader({ onEvent: undefined });
  await Promise.all(ids(count).map((params) => reader.set(product, params, 1)));
  return reader;
}

test('every invalidation says how many entries it removed', async ({ rig }) => {
  const reader = await stocked(rig, 10);
  const removed = (count: number) => ({ removed: count, reloaded: 0 });

  expect(await reader.invalidate(product, { id: '0' })).toEqual(removed(1));
  expect(await reader.invalidate(product, { id: '0' })).toEqual(removed(0));
  expect(await reader.invalidateMany(product, ids(3))).toEqual(removed(2));
  expect(await reader.invalidateTag('product:3')).toEqual(removed(1));
  expect(await reader.invalidateTag(new Set(['product:4', 'product:5', 'none']))).toEqual(removed(2));
  expect(await reader.invalidateTag([])).toEqual(removed(0));
  expect(await reader.invalidateAll(product)).toEqual(removed(4));
});

test('5,000 calls of invalidateTag at once succeed, and count each entry once', async ({ rig }) => {
  const reader = await stocked(rig, 1000);

  const results = await Promise.all(ids(5000).map(({ id }) => reader.invalidateTag(`product:${id}`)));

  expect(results.reduce((sum, { removed }) => sum + removed, 0)).toBe(1000);
  expect(await entryNames(rig)).toEqual([]);
});

test('invalidateMany takes from its source no faster than Redis applies it, and reports progress', async ({
  rig,
}) => {
  const reader = await stocked(rig, 200);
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

test('a key is invalidated though its source then falls silent', async ({ rig }) => {
  const reader = await stocked(rig, 2);
  const resumed = [gate(), gate()];
  async function* source() {
    for (const [index, params] of ids(2).entries()) {
      yield params;
      await resumed[index]?.opened;
    }
  }

  const invalidating = reader.invalidateMany(product, source());
  for (const [index, { open }] of resumed.entries()) {
    await eventually(async () => expect(await entryNames(rig)).toHaveLength(1 - index));
    open();
  }

  expect(await invalidating).toEqual({ removed: 2, reloaded: 0 });
});

test('a bad item stops an array before any key, and a stream after those before it', async ({ rig }) => {
  const reader = await stocked(rig, 2);
  const source = [{ id: '0' }, { id: 5 as never }, { id: '1' }];

  expect(await failureOf(reader.invalidateMany(product, source))).toMatchObject(
    coded('INVALID_PARAMS', 'id'),
  );
  expect(await entryNames(rig)).toHaveLength(2);
  expect(await failureOf(reader.invalidateMany(product, source.values()))).toMatchObject(
    coded('INVALID_PARAMS', 'id'),
  );
  expect(await entryNames(rig)).toHaveLength(1);
});

test('bad sources and options are refused', async ({ rig }) => {
  const reader = rig.reader();

  expect(await failureOf(reader.invalidateMany(product, { id: '1' } as never))).toMatchObject(
    coded('INVALID_PARAMS', 'iterable'),
  );
  expect(await failureOf(reader.invalidateTag(['a', '']))).toMatchObject(coded('INVALID_PARAMS', 'tag'));
  expect(await failureOf(reader.invalidateAll(product, { relaod: true } as never))).toMatchObject(
    coded('INVALID_CONFIG', 'relaod'),
  );
});
