import { createReader, defineKey, type Reader } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expectTypeOf, test } from 'vitest';
import { z } from 'zod';

declare const reader: Reader;

const params = z.object({ id: z.number() });
const value = z.object({ added: z.string().transform((text) => new Date(text)) });
const ranking = defineKey('ranking', { ttl: '1m', value: z.array(z.string()) });
const product = defineKey('product:{id}', { ttl: '1m', params, value, version: 2, local: '1s' });

test("tags and previous() get the schemas' output", () => {
  defineKey('product:{id}', {
    ttl: '1m',
    params,
    value,
    tags({ id }, { added }) {
      expectTypeOf(id).toEqualTypeOf<number>();
      expectTypeOf(added).toEqualTypeOf<Date>();
      return [];
    },
  });
  defineHandler(product, {
    async load(_params, ctx) {
      expectTypeOf(await ctx.previous()).toEqualTypeOf<{ added: Date } | undefined>();
      // @ts-expect-error a duration needs a unit
      ctx.setTtl(60);
      return null;
    },
  });
});

test("a handler's inputs are typed like a reader's values", () => {
  defineHandler(ranking, {
    async loadMany([item], ctx) {
      expectTypeOf(await ctx.get(ranking)).toEqualTypeOf<string[] | undefined>();
      expectTypeOf(await ctx.getMany(product, [{ id: 1 }])).toEqualTypeOf<({ added: Date } | undefined)[]>();
      // @ts-expect-error the id is a number
      await item?.get(product, { id: '1' });
    },
  });
});

test("set takes the schema's input or nothing, and params may be left out where there are none", () => {
  expectTypeOf(reader.set(product, { id: 1 }, { added: '2030-01-01' })).toEqualTypeOf<Promise<void>>();
  reader.set(product, { id: 1 }, null);
  reader.set(ranking, undefined, ['a']);
  reader.invalidate(ranking);
  reader.refresh(ranking);
  reader.invalidateAll(product);
});

test('wrong writes and options do not compile', () => {
  // @ts-expect-error set takes the schema's input
  reader.set(product, { id: 1 }, { added: new Date() });
  // @ts-expect-error the params are required
  reader.set(product, undefined, null);
  // @ts-expect-error the params are required
  reader.invalidate(product);
  // @ts-expect-error the id is a number
  reader.refresh(product, { id: '1' });
  // @ts-expect-error tags are strings
  reader.invalidateTag([1]);
  // @ts-expect-error the id is a number
  reader.invalidateMany(product, [{ id: '1' }]);
  // @ts-expect-error tags are strings
  defineKey('a', { ttl: '1m', tags: () => [1] });
  // @ts-expect-error a duration needs a unit
  defineKey('a', { ttl: '1m', local: 1000 });
  // @ts-expect-error a version is a number
  defineKey('a', { ttl: '1m', version: '2' });
  // @ts-expect-error the budget is a number of bytes
  createReader({ redis: 'redis://localhost', localMaxBytes: '1mb' });
});
