import { isDeepStrictEqual } from 'node:util';
import * as fc from 'fast-check';
import { defineKey } from 'forewarm';
import { Unpackr } from 'msgpackr';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { shapesOf, tableOf } from '../../src/entries/codec/shape-table.js';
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
      fc.oneof(fc.uint8Array(), fc.int16Array(), fc.float64Array(), fc.bigUint64Array()),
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

test('every supported value survives the codec', async () => {
  await fc.assert(
    fc.property(storable, (value) => isDeepStrictEqual(roundTrip(value), value)),
    runs,
  );
});

// Lengths on both sides of each size of header, of the reader's window and of a bundle of strings.
const sized = fc.constantFrom(0, 1, 3, 15, 16, 31, 32, 133, 134, 255, 256, 400, 4095, 4096, 17_000, 66_000);
const prose = fc
  .tuple(fc.constantFrom('a', 'é', '한', '🎬', 'a\ufeff'), sized)
  .map(([unit, n]) => unit.repeat(n));
const rows = fc.array(
  fc.oneof(
    prose,
    fc.record(
      { name: prose, n: fc.integer(), at: fc.nat().map((n) => new Date(n * 777)) },
      { noNullPrototype: true },
    ),
    sized.map((n) => Buffer.alloc(n, 0xc1)),
    sized.map((n) =>
      Object.fromEntries(Array.from({ length: n % 300 }, (_, id) => [`sku-${id + 100}`, id - 9])),
    ),
  ),
  { maxLength: 40, size: 'max' },
);

test('long values survive the codec, and msgpackr, which 0.1.0 reads with, reads them too', async () => {
  await fc.assert(
    fc.property(rows, (value) => {
      const body = values.encode(value);
      const start = 2 + body.readUInt16BE();
      const structures = shapesOf(body.subarray(2, start));
      const released = new Unpackr({ moreTypes: true, mapsAsObjects: false, structures }).unpack(body, {
        start,
      });
      return isDeepStrictEqual(values.decode(body, 0), value) && isDeepStrictEqual(released, value);
    }),
    { ...runs, numRuns: 60 },
  );
});

test('strings that begin with a byte order mark keep it, for msgpackr too', () => {
  const value = Array(9).fill('\ufeff'.repeat(200));
  const body = values.encode(value);

  expect([values.decode(body, 0), new Unpackr().unpack(body, { start: 2 })]).toEqual([value, value]);
});

test('a body that is cut short anywhere, or goes on, is refused', () => {
  const row = {
    name: '한국어 이름',
    n: [70_000, -200, 1.5, 2n],
    at: new Date(1),
    ids: new Map([[1, new Set([{ 100: 1 }])]]),
  };
  for (const body of [values.encode(row), values.encode(Array(9).fill(row))]) {
    for (let end = 0; end < body.length; end++)
      expect(() => values.decode(body.subarray(0, end), 0)).toThrow();
    expect(() => values.decode(Buffer.concat([body, Buffer.of(0)]), 0)).toThrow();
  }
});

test('objects keyed by ids stay out of the shape table, unless they recur', () => {
  const tableFor = (value: unknown) => {
    const body = values.encode(value);
    return shapesOf(body.subarray(2, 2 + body.readUInt16BE()));
  };

  expect(tableFor({ 17: { sha256: 1, name: 2 }, 'sku-100': { sha256: 3, name: 4 } })).toEqual([
    ['sha256', 'name'],
  ]);
  expect(tableFor([{ 2025: 1 }, { 2025: 2 }])).toEqual([['2025']]);
});

test('any field names survive the shape table', async () => {
  const name = fc.string({
    unit: fc.constantFrom('a', 'A', 'Z', '0', '_', '-', '\0', 'é', '🎬'),
    minLength: 1,
  });
  await fc.assert(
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

test('two sets of params have one key only if they are equal', async () => {
  const owners = new Map<string, unknown>();
  for (const sample of await fc.sample(params, { ...runs, numRuns: 30_000 })) {
    // As Redis sees it: UTF-8 turns every lone surrogate into the same bytes.
    const name = Buffer.from(naming.name(sample)).toString();
    if (owners.has(name)) expect(sample).toEqual(owners.get(name));
    owners.set(name, sample);
  }
  expect(owners.size).toBeGreaterThan(5000);
});

test('params keep their key in any field order, and through a job', async () => {
  await fc.assert(
    fc.property(params, (sample) => {
      const reversed = Object.fromEntries(Object.entries(sample).reverse());
      expect(naming.name(unpackParams(naming.pack(reversed)))).toBe(naming.name(sample));
    }),
    runs,
  );
});
