import { defineKey, defineOrigin, type Reader, type WarmCounts } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expectTypeOf, test } from 'vitest';
import { z } from 'zod';

declare const reader: Reader;
declare const stream: AsyncIterable<{ id: number }>;

const product = defineKey('product:{id}', {
  ttl: '1m',
  params: z.object({ id: z.number() }),
  value: z.string(),
  origin: defineOrigin('db'),
});

test("an origin's options are checked", () => {
  // @ts-expect-error a duration needs a unit
  defineOrigin('db', { rateLimit: { max: 1, per: 1000 } });
  // @ts-expect-error an origin is not its name
  defineKey('ranking', { ttl: '1m', origin: 'db' });
});

test("loadMany's items are typed from the key", () => {
  defineHandler(product, {
    async loadMany(items, ctx) {
      for (const item of items) {
        expectTypeOf(item.params).toEqualTypeOf<{ id: number }>();
        expectTypeOf(await item.previous()).toEqualTypeOf<string | undefined>();
        item.resolve(null);
        // @ts-expect-error the value is a string
        item.resolve(1);
      }
      // @ts-expect-error a duration needs a unit
      throw ctx.retryAfter(30);
    },
  });
  // @ts-expect-error only one of the two
  defineHandler(product, { load: () => '', loadMany() {} });
  // @ts-expect-error batchSize is for loadMany
  defineHandler(product, { load: () => '', batchSize: 2 });
});

test("warm takes the key's params", () => {
  expectTypeOf(reader.warm(product, stream)).toEqualTypeOf<Promise<WarmCounts>>();
  // @ts-expect-error the id is a number
  reader.warm(product, [{ id: '1' }]);
});
