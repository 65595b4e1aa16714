import fc from 'fast-check';
import { defineKey, type Key } from 'forewarm';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { parseKey } from '../../src/admin/find-key.js';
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
const pair = (value: z.ZodType) => z.object({ a: value, b: value });

test.each<[string, Key, fc.Arbitrary<unknown>]>([
  ['strings', defineKey('k:{a}:{b}', { ttl }), text],
  ['coerced strings', defineKey('{a}/{b}', { ttl, params: pair(z.coerce.string()) }), text],
  ['any type', defineKey('k:{a}-{b}.json', { ttl, params: pair(z.unknown()) }), scalar],
])('a key spelled from %s parses back to itself', (_name, key, values) => {
  const definition = definitionOf(key);
  fc.assert(
    fc.property(values, values, (a, b) => {
      const name = definition.naming.name({ a, b });
      expect(parseKey([definition], { key: name })).toMatchObject({ name, input: { a, b } });
    }),
    { seed: 5, numRuns: 2000 },
  );
});

test('many strings that look like numbers stay strings', () => {
  const report = definitionOf(defineKey('{a}:{b}:{c}:{d}:{e}:{f}:{g}:{h}', { ttl }));
  expect(parseKey([report], { key: '1:2:3:4:5:6:7:8' }).input).toMatchObject({ a: '1', h: '8' });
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
  expect(parseKey(definitions, { key: 'user:7', pattern: 'user:{name}' }).input).toEqual({ name: '7' });
});

test('params that the pattern does not name give the hashed key', () => {
  const search = definitionOf(
    defineKey('search:{q}', { ttl, params: z.object({ q: z.string(), page: z.int() }) }),
  );
  const { name } = parseKey([search], { key: 'search:tea', params: { page: 2 } });
  expect(name).toBe(search.naming.name({ q: 'tea', page: 2 }));
});
