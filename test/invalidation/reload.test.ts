import { defineKey, type Key, type Reader } from 'forewarm';
import { expect } from 'vitest';
import { entryNames } from '../support/entries.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import type { Rig } from '../support/rig.js';

const options = { ttl: '10m', staleIfError: '10m', tags: () => ['shop'] } as const;
const product = defineKey('product:{id}', { ...options, wait: '20s' });
const [hot, cold] = [{ id: 'hot' }, { id: 'cold' }];
const reload = { reload: true };

/** Two cached keys, of which one is known to be read. */
async function shop(rig: Rig, key: Key = product) {
  const { handler, loads } = heldHandler(key);
  await rig.worker([handler]);
  const [writer, visitor] = [rig.reader(), rig.reader()];
  await Promise.all([hot, cold].map((params) => writer.set(key, params, 'old')));
  await visitor.get(key, hot);
  // That reports what it has read.
  await visitor.close();
  return { writer, loads, reader: rig.reader() };
}

test.for([
  ['invalidate', 0, (writer: Reader) => writer.invalidate(product, hot, reload)],
  ['invalidateMany', 0, (writer: Reader) => writer.invalidateMany(product, [hot, { id: 'none' }], reload)],
  ['invalidateTag', 1, (writer: Reader) => writer.invalidateTag('shop', reload)],
  ['invalidateAll', 1, (writer: Reader) => writer.invalidateAll(product, reload)],
] as const)(
  '%s waits for the load of a key in use, and its readers do not',
  async ([, removed, invalidate], { rig }) => {
    const { writer, reader, loads } = await shop(rig);

    const invalidating = invalidate(writer);
    const load = await loads.next();
    expect(await reader.getEntry(product, hot)).toMatchObject({ value: 'old', waited: false });
    load.resolve('new');

    expect(await invalidating).toEqual({ removed, reloaded: 1 });
    expect(await reader.getEntry(product, hot)).toMatchObject({ value: 'new', waited: false });
  },
);

test('a load that was running does not count', async ({ rig }) => {
  const { writer, reader, loads } = await shop(rig);
  await writer.refresh(product, hot);
  const overtaken = await loads.next();

  const invalidating = writer.invalidate(product, hot, reload);
  await expect.poll(async () => rig.redis.hget((await rig.keys('*:s'))[0] ?? '', 'dirty')).toBe('1');
  overtaken.resolve('older');
  (await loads.next()).resolve('new');

  await invalidating;
  expect(await reader.get(product, hot)).toBe('new');
});

test('an entry whose load fails is removed', async ({ rig }) => {
  const { writer, loads } = await shop(rig);

  const invalidating = writer.invalidateTag('shop', reload);
  (await loads.next()).reject(new Error('origin down'));

  expect(await invalidating).toEqual({ removed: 2, reloaded: 0 });
  expect(await entryNames(rig)).toEqual([]);
});

test("an entry whose load outlasts the key's wait is removed", async ({ rig }) => {
  const impatient = defineKey('product:{id}', { ...options, wait: '50ms' });
  const { writer } = await shop(rig, impatient);

  expect(await writer.invalidateTag('shop', reload)).toEqual({ removed: 2, reloaded: 0 });
});

test('a plain invalidation does not wait for a reload of the same entry', async ({ rig }) => {
  const { writer, reader, loads } = await shop(rig);
  const reloading = writer.invalidateTag('shop', reload);
  await loads.next();

  expect(await reader.invalidateTag('shop')).toEqual({ removed: 1, reloaded: 0 });

  expect(await reloading).toMatchObject({ reloaded: 0 });
});

test('without a worker, entries are removed at once', async ({ rig }) => {
  const writer = rig.reader();
  await writer.set(product, hot, 'old');

  expect(await writer.invalidate(product, hot, reload)).toEqual({ removed: 1, reloaded: 0 });
});
