import { defineKey, type Key, type Reader } from 'forewarm';
import { expect } from 'vitest';
import { heldHandler } from '../support/held-handler.js';
import { cachedIds, contract } from './contract.js';

const options = { ttl: '10m', staleIfError: '10m', tags: () => ['shop'] } as const;
const product = defineKey('product:{id}', { ...options, wait: '20s' });
const [hot, cold] = [{ id: 'hot' }, { id: 'cold' }];
const reload = { reload: true };

/** Two cached keys, of which one is known to be read. */
async function shop(cache, key: Key = product) {
  const { handler, loads } = heldHandler(key);
  const reader = await cache.open(handler);
  await Promise.all([hot, cold].map((params) => reader.set(key, params, 'old')));
  await cache.visit(key, hot);
  return { reader, loads };
}

contract((test) => {
  test.for([
    ['invalidate', 0, (reader: Reader) => reader.invalidate(product, hot, reload)],
    ['invalidateMany', 0, (reader: Reader) => reader.invalidateMany(product, [hot, { id: 'none' }], reload)],
    ['invalidateTag', 1, (reader: Reader) => reader.invalidateTag('shop', reload)],
    ['invalidateAll', 1, (reader: Reader) => reader.invalidateAll(product, reload)],
  ] as const)(
    '%s waits for the load of a key in use, and its readers do not',
    async ([, removed, invalidate], { cache }) => {
      const { reader, loads } = await shop(cache);

      const invalidating = invalidate(reader);
      const load = await loads.next();
      expect(await reader.getEntry(product, hot)).toMatchObject({ value: 'old', waited: false });
      load.resolve('new');

      expect(await invalidating).toEqual({ removed, reloaded: 1 });
      expect(await reader.getEntry(product, hot)).toMatchObject({ value: 'new', waited: false });
    },
  );

  test('a load that was running does not count', async ({ cache }) => {
    const { reader, loads } = await shop(cache);
    await reader.refresh(product, hot);
    const overtaken = await loads.next();

    const invalidating = reader.invalidateAll(product, reload);
    // Writes take effect in order, so the running load has been overtaken once this one resolves.
    await reader.set(product, cold, 'later');
    overtaken.resolve('older');
    (await loads.next()).resolve('new');

    await invalidating;
    expect(await reader.get(product, hot)).toBe('new');
  });

  test('an entry whose load fails is removed', async ({ cache }) => {
    const { reader, loads } = await shop(cache);

    const invalidating = reader.invalidateTag('shop', reload);
    (await loads.next()).reject(new Error('origin down'));

    expect(await invalidating).toEqual({ removed: 2, reloaded: 0 });
    expect(await cachedIds(reader, product, [hot, cold])).toEqual([]);
  });

  test("an entry whose load outlasts the key's wait is removed", async ({ cache }) => {
    const impatient = defineKey('product:{id}', { ...options, wait: '50ms' });
    const { reader } = await shop(cache, impatient);

    expect(await reader.invalidateTag('shop', reload)).toEqual({ removed: 2, reloaded: 0 });
  });

  test('a plain invalidation does not wait for a reload of the same entry', async ({ cache }) => {
    const { reader, loads } = await shop(cache);
    const reloading = reader.invalidateTag('shop', reload);
    await loads.next();

    expect(await reader.invalidateTag('shop')).toEqual({ removed: 1, reloaded: 0 });

    expect(await reloading).toMatchObject({ reloaded: 0 });
  });

  test('without a handler, entries are removed at once', async ({ cache }) => {
    const reader = await cache.open();
    await reader.set(product, hot, 'old');

    expect(await reader.invalidate(product, hot, reload)).toEqual({ removed: 1, reloaded: 0 });
  });
});
