import { defineKey, type Reader } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { gate } from '../support/gate.js';
import { ids } from '../support/ids.js';
import { list, one, page, row, siteHandlers } from '../support/site.js';
import { contract } from './contract.js';

contract((test) => {
  describe.for([
    ['invalidate', (reader: Reader) => reader.invalidate(row, one)],
    ['invalidateTag', (reader: Reader) => reader.invalidateTag('row:1')],
    ['invalidateAll', (reader: Reader) => reader.invalidateAll(row)],
    ['set', (reader: Reader) => reader.set(row, one, 'new')],
  ] as const)('%s of an input', ([, write]) => {
    test('reaches a page through absent and unstored inputs', async ({ cache }) => {
      const origin = { row: undefined as string | undefined, storesList: false };
      const reader = await cache.open(...siteHandlers(origin));
      expect(await reader.get(page, one)).toBe('page of ');

      origin.row = 'new';
      await write(reader);

      expect(await reader.get(page, one)).toBe('page of new');
    });

    test('keeps a load that has read the old value from being stored', async ({ cache }) => {
      const [hasRead, mayEnd] = [gate(), gate()];
      const origin = { row: 'old', beforeEnd: () => Promise.all([hasRead.open(), mayEnd.opened]) };
      const reader = await cache.open(...siteHandlers(origin));
      const early = reader.get(page, one);
      await hasRead.opened;

      origin.row = 'new';
      await write(reader);
      mayEnd.open();

      expect(await early).toBe('page of old');
      expect(await reader.get(page, one)).toBe('page of new');
    });
  });

  test.for(['loaded', 'set'])(
    'a tag that a codec drops from a %s input reaches what was made from it',
    async (how, { cache }) => {
      const price = defineKey('price:{id}', {
        ttl: '10m',
        wait: '25s',
        codec: {
          encode: ({ cents }: { cents: number; shop?: number }) => cents,
          decode: (cents) => ({ cents }),
        },
        tags: (_params, { shop }) => [`shop:${shop}`],
      });
      const label = defineKey('label:{id}', { ttl: '10m', wait: '25s' });
      const origin = { cents: 1, shop: 7 };
      const reader = await cache.open(
        defineHandler(price, { load: () => origin }),
        defineHandler(label, {
          load: async (params, ctx) => `${(await ctx.get(price, params))?.cents} cents`,
        }),
      );
      if (how === 'set') await reader.set(price, one, origin);
      expect(await reader.get(label, one)).toBe('1 cents');

      origin.cents = 2;
      await reader.invalidateTag('shop:7');

      expect(await reader.get(label, one)).toBe('2 cents');
    },
  );

  test('only the values made from the input go, and they are counted', async ({ cache }) => {
    const reader = await cache.open(...siteHandlers({ row: 'old' }));
    await reader.getMany(page, ids(3));

    expect(await reader.invalidate(row, one)).toEqual({ removed: 3, reloaded: 0 });
    expect(await reader.invalidate(list, { id: '2' })).toEqual({ removed: 2, reloaded: 0 });
    expect(await reader.invalidateAll(row)).toEqual({ removed: 4, reloaded: 0 });
  });

  test("an item's inputs are its own, and the context's are every item's", async ({ cache }) => {
    const reader = await cache.open(
      defineHandler(row, { load: ({ id }) => id }),
      defineHandler(list, {
        async loadMany(items, ctx) {
          const shared = await ctx.get(row, { id: 'shared' });
          await Promise.all(
            items.map(async (item) => item.resolve([shared, await item.get(row, item.params)])),
          );
        },
      }),
    );
    await reader.getMany(list, ids(3));

    expect(await reader.invalidate(row, one)).toMatchObject({ removed: 1 + 1 });
    expect(await reader.invalidate(row, { id: 'shared' })).toMatchObject({ removed: 1 + 2 });
  });

  test('reload makes a page in use anew from its new inputs, while its readers get the old one', async ({
    cache,
  }) => {
    const origin = { row: 'old', beforeEnd() {} };
    const reader = await cache.open(...siteHandlers(origin));
    await cache.visit(page, one);
    const [hasRead, mayEnd] = [gate(), gate()];
    Object.assign(origin, { row: 'new', beforeEnd: () => Promise.all([hasRead.open(), mayEnd.opened]) });

    const reloading = reader.invalidate(row, one, { reload: true });
    await hasRead.opened;
    expect(await reader.getEntry(page, one)).toMatchObject({ value: 'page of old', waited: false });
    mayEnd.open();

    const { removed, reloaded } = await reloading;
    expect(removed + reloaded).toBe(3);
    expect(await reader.getEntry(page, one)).toMatchObject({ value: 'page of new', waited: false });
  });

  test('a read through the ordinary reader makes an input too', async ({ cache }) => {
    const reader = await cache.open(defineHandler(page, { load: (params) => reader.get(row, params) }));
    await reader.set(row, one, 'old');
    expect(await reader.get(page, one)).toBe('old');

    await reader.set(row, one, 'new');

    expect(await reader.get(page, one)).toBe('new');
  });

  test('an input counts though it failed, and so does any tag that it might have had', async ({ cache }) => {
    let load = () => Promise.reject(new Error('bad row'));
    const reader = await cache.open(
      defineHandler(row, { load: () => load() }),
      defineHandler(page, { load: (params, ctx) => ctx.get(row, params).catch(() => 'sorry') }),
    );
    expect(await reader.get(page, one)).toBe('sorry');

    load = async () => 'repaired';
    await reader.invalidateTag('row:1');

    expect(await reader.get(page, one)).toBe('repaired');
  });

  test('a value that is made from previous() keeps the inputs of that', async ({ cache }) => {
    async function load(params, ctx) {
      const previous = await ctx.previous();
      return previous ? `${previous} again` : ctx.get(row, params);
    }
    const reader = await cache.open(defineHandler(page, { load }));
    await reader.set(row, one, 'old');
    await reader.get(page, one);
    await reader.refresh(page, one);
    await eventually(async () => expect(await reader.get(page, one)).toMatch('old again'));

    await reader.set(row, one, 'new');

    expect(await reader.get(page, one)).toBe('new');
  });
});
