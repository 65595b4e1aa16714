import { defineKey, type Reader } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expectTypeOf, test } from 'vitest';
import { z } from 'zod';

declare const reader: Reader;

const ranking = defineKey('ranking', { ttl: '1m', value: z.array(z.string()) });
const showing = defineKey('showing:{region}:{day}', { ttl: '1m' });
const product = defineKey('product:{id}', {
  ttl: '1m',
  params: z.object({ id: z.number(), page: z.number().default(1) }),
  value: z.object({ added: z.string().transform((text) => new Date(text)) }),
});
type Product = { added: Date };

test("readers get the value schema's output", async () => {
  expectTypeOf(await reader.get(ranking)).toEqualTypeOf<string[] | undefined>();
  expectTypeOf(await reader.get(showing, { region: 'a', day: 'b' })).toBeUnknown();
  expectTypeOf(await reader.getMany(product, [{ id: 1 }])).toEqualTypeOf<(Product | undefined)[]>();
});

test("an entry's status narrows its value", async () => {
  const entry = await reader.getEntry(product, { id: 1 });
  if (entry.status === 'fresh' || entry.status === 'stale')
    expectTypeOf(entry.value).toEqualTypeOf<Product>();
  else expectTypeOf(entry.value).toBeUndefined();
});

test('handlers get params from the pattern, or from the output of the schema', () => {
  defineHandler(showing, {
    load: (params) => expectTypeOf(params).branded.toEqualTypeOf<{ region: string; day: string }>(),
  });
  defineHandler(product, {
    async load(params) {
      expectTypeOf(params).toEqualTypeOf<{ id: number; page: number }>();
      return params.id > 0 ? { added: '2030-01-01' } : null;
    },
  });
});

test('wrong reads do not compile', () => {
  // @ts-expect-error the params are required
  reader.get(product);
  // @ts-expect-error the id is a number
  reader.get(product, { id: '1' });
  // @ts-expect-error the day is missing
  reader.get(showing, { region: 'a' });
  // @ts-expect-error without a schema, params are strings
  reader.getMany(showing, [{ region: 'a', day: 1 }]);
  // @ts-expect-error the pattern has no fields
  reader.get(ranking, { id: 'a' });
  // @ts-expect-error a duration needs a unit
  reader.get(ranking, {}, { wait: 5 });
});

test('wrong definitions do not compile', () => {
  // @ts-expect-error a duration needs a unit
  defineKey('a', { ttl: 60 });
  // @ts-expect-error there is no such option
  defineKey('a', { ttl: '1m', tll: '1m' });
  // @ts-expect-error the schema lacks the pattern's field
  defineKey('a:{id}', { ttl: '1m', params: z.object({ slug: z.string() }) });
  // @ts-expect-error the codec decodes to another type than the value's
  defineKey('a', { ttl: '1m', value: z.date(), codec: { encode: String, decode: (text: string) => text } });
  // @ts-expect-error a handler returns the value schema's input
  defineHandler(product, { load: () => ({ added: new Date() }) });
});
