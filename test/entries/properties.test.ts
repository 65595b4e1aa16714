import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { defineKey } from 'forewarm';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { shapesOf, tableOf } from '../../src/entries/shape-table.js';
import { definitionOf } from '../../src/keys/key.js';
import { unpackParams } from '../../src/keys/params.js';

const runs = { seed: 1927, numRuns: 2000 };

const { value: storable } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4, depthSize: 'medium' },
    fc.oneof(
      fc.constantFrom(undefined, null, true, false),
      fc.double(),
      fc.maxSafeInteger(),
      fc.bigInt(),
      fc.bigInt({ min: -(2n ** 64n), max: 2n ** 64n }),
      fc.string({ unit: 'binary' }),
      fc.date({ noInvalidDate: true }),
      fc.date({ min: new Date(0), max: new Date(2 ** 42), noInvalidDate: true }),
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    ),
    fc.array(tie('value'), { maxLength: 4 }),
    fc.dictionary(fc.string(), tie('value'), { maxKeys: 4, noNullPrototype: true }),
    fc.array(tie('value'), { maxLength: 4 }).map((items) => new Set(items)),
    fc.array(fc.tuple(tie('value'), tie('value')), { maxLength: 4 }).map((pairs) => new Map(pairs)),
  ),
}));

const { values, naming } = definitionOf(
  defineKey('k:{a}:{b}', { ttl: '1m', params: z.looseObject({ a: z.unknown(), b: z.unknown() }) }),
);
const roundTrip = (value: unknown) => values.decode(values.encode(value), 0);

test('every supported value survives the codec', () => {
  fc.assert(
    fc.property(storable, (value) => isDeepStrictEqual(roundTrip(value), value)),
    runs,
  );
});

test('any field names survive the shape table', () => {
  const name = fc.string({
    unit: fc.constantFrom('a', 'A', 'Z', '0', '_', '-', '\0', 'é', '🎬'),
    minLength: 1,
  });
  fc.assert(
    fc.property(fc.array(fc.array(name)), (shapes) => isDeepStrictEqual(shapesOf(tableOf(shapes)), shapes)),
    runs,
  );
});

test.for([31, 33, 65, 300, 9000])('a value with %i object shapes survives the codec', (shapes) => {
  const value = Array.from({ length: shapes * 2 }, (_, n) => ({ [`field${n % shapes}`]: n }));
  expect(roundTrip(value)).toEqual(value);
});

// Few, confusable pieces, so that near-collisions are the rule.
const text = fc.string({
  unit: fc.constantFrom(':', '%', '3A', "'", '#', '1', 'n', 'null', '{', '\ud800', '%uD800'),
  maxLength: 2,
});
const scalar = fc.oneof(
  text,
  fc.constantFrom(1, 11, 1n, null, true, 'true', new Date(1), new Date(1).toISOString()),
);
const params = fc.record(
  { a: scalar, b: scalar, x: fc.oneof(scalar, fc.array(scalar, { maxLength: 2 })) },
  { requiredKeys: ['a', 'b'], noNullPrototype: true },
);

test('two sets of params have one key only if they are equal', () => {
  const owners = new Map<string, unknown>();
  for (const sample of fc.sample(params, { ...runs, numRuns: 30_000 })) {
    // As Redis sees it: UTF-8 turns every lone surrogate into the same bytes.
    const name = Buffer.from(naming.name(sample)).toString();
    if (owners.has(name)) expect(sample).toEqual(owners.get(name));
    owners.set(name, sample);
  }
  expect(owners.size).toBeGreaterThan(5000);
});

test('params keep their key in any field order, and through a job', () => {
  fc.assert(
    fc.property(params, (sample) => {
      const reversed = Object.fromEntries(Object.entries(sample).reverse());
      expect(naming.name(unpackParams(naming.pack(reversed)))).toBe(naming.name(sample));
    }),
    runs,
  );
});
