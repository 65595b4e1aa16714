import * as fc from 'fast-check';
import { defineKey, type Key } from 'forewarm';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { parseKey } from '../../src/admin/keys/find-key.js';
import { definitionOf } from '../../src/keys/key.js';

const ttl = '1m';
const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.string({ unit: fc.constantFrom(...":.-/%#'{} 01eEnuAZ\u001b", '\ud800') }),
  fc.constantFrom('true', 'null', 'NaN', '007', '1e3', '1n', '2020-01-01T00:00:00.000Z', '9007199254740993'),
);
const scalar = fc.oneof(
  text,
  fc.double().filter((n) => !Object.is(n, -0)),
  fc.bigInt(),
  fc.boolean(),
  fc.constant(null),
  fc.date({ noInvalidDate: true }),
);
const paramsOf = ({ definition, input }) => definition.naming.parse(input);
const pair = (value: z.ZodType) => z.object({ a: value, b: value });

test.each<[string, Key, fc.Arbitrary<unknown>]>([
  ['strings', defineKey('k:{a}:{b}', { ttl }), text],
  ['coerced strings', defineKey('{a}/{b}', { ttl, params: pair(z.coerce.string()) }), text],
  ['any type', defineKey('k:{a}-{b}.json', { ttl, params: pair(z.unknown()) }), scalar],
])('a key spelled from %s parses back to itself', async (_name, key, values) => {
  const definition = definitionOf(key);
  await fc.assert(
    fc.property(values, values, (a, b) => {
      const name = definition.naming.name({ a, b });
      const match = parseKey([definition], { key: name });
      expect([match.name, paramsOf(match), definition.naming.paramsOf(name)]).toEqual([
        name,
        { a, b },
        { a, b },
      ]);
    }),
    { seed: 5, numRuns: 2000 },
  );
});

test('many strings that look like numbers stay strings', () => {
  const report = definitionOf(defineKey('{a}:{b}:{c}:{d}:{e}:{f}:{g}:{h}', { ttl }));
  expect(paramsOf(parseKey([report], { key: '1:2:3:4:5:6:7:8' }))).toMatchObject({ a: '1', h: '8' });
});

test('the most literal pattern and the highest version win, and a tie must be settled', () => {
  const definitions = [
    defineKey('user:{id}', { ttl }),
    defineKey('user:{name}', { ttl }),
    defineKey('user:me', { ttl }),
    defineKey('user:me', { ttl, version: 2 }),
  ].map(definitionOf);
  expect(parseKey(definitions, { key: 'user:me' }).definition.id).toBe('user:me#2');
  expect(parseKey(definitions, { key: 'user:me', version: 1 }).definition.id).toBe('user:me#1');
  expect(() => parseKey(definitions, { key: 'user:7' })).toThrow('fits both');
  expect(paramsOf(parseKey(definitions, { key: 'user:7', pattern: 'user:{name}' }))).toEqual({ name: '7' });
});

test('params that the pattern does not name give the hashed key', () => {
  const search = definitionOf(
    defineKey('search:{q}', { ttl, params: z.object({ q: z.string(), page: z.int() }) }),
  );
  const { name } = parseKey([search], { key: 'search:tea', params: { page: 2 } });
  expect(name).toBe(search.naming.name({ q: 'tea', page: 2 }));
});

const withN = (n, others = {}) => z.object({ n, ...others });
const typed = (params, key, others?) =>
  paramsOf(parseKey([definitionOf(defineKey('p:{n}', { ttl, params }))], { key, params: others }));

test.each([
  ['a transform of the whole', withN(z.number()).transform(({ n }) => ({ n: n - 1 })), 'p:5', { n: 5 }],
  ['one that adds a field', withN(z.number()).transform(({ n }) => ({ n, x: 1 })), 'p:5', { n: 5, x: 1 }],
  ['a transform to another type', withN(z.string().transform((text) => text.length)), 'p:5', { n: 5 }],
  ['a transform of strings', withN(z.string().transform((text) => `${text}0`)), "p:'50", { n: '50' }],
  ['one whose quote is left out', withN(z.string().transform((text) => text.trim())), 'p:5', { n: '5' }],
  ['an overwrite', withN(z.number().overwrite((n) => n * 2)), 'p:5', { n: 5 }],
  ['a change of case', withN(z.string().toLowerCase()), 'p:ABC', { n: 'abc' }],
  ['a coercion', withN(z.coerce.date()), 'p:2026-01-01', { n: new Date('2026-01-01') }],
  ['a BigInt without its n', withN(z.bigint()), 'p:5', { n: 5n }],
  ['a default that is hashed', withN(z.number(), { x: z.number().default(1) }), 'p:5', { n: 5, x: 1 }],
])('a typed key names its entry under %s', (_name, params, key, meant) => {
  expect(typed(params, key)).toEqual(meant);
});

test('transforms run on the params that are given apart, once, and not on the name', () => {
  const less = vi.fn((n) => n - 1);
  const params = withN(z.number().transform(less), { x: z.number().transform(less) });

  expect(typed(params, 'p:5', { x: 9 })).toEqual({ n: 5, x: 8 });
  expect(less).toHaveBeenCalledOnce();
});

test('a name that the schema could not have produced is refused', () => {
  expect(() => typed(withN(z.number().min(1)), 'p:0')).toThrow('n: Too small');
});
