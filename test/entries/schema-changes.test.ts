import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { z as z3 } from 'zod/v3';
import { z as z40 } from 'zod40';
import { readHeader } from '../../src/entries/header.js';
import { NO_TIMING, pendingEntry, prepare } from '../../src/entries/pending-entry.js';
import { defineKey, definitionOf } from '../../src/keys/key.js';

const define = (value) => definitionOf(defineKey('offer', { ttl: '1m', value }));
const fingerprint = (value) => define(value).values.fingerprint;

/** Without a writer's schema, the entry is one of format 1. */
function read(writer, reader, value) {
  const definition = define(writer);
  const raw = pendingEntry(definition, prepare(definition, {}, value), NO_TIMING, 0).entry;
  return define(reader).values.decode(raw, readHeader(raw).bodyOffset);
}

const o = z.object;
const [text, number] = [z.string(), z.number()];
const length = text.transform((value) => value.length);

describe('a fingerprint', () => {
  const row = (zod) =>
    zod.object({
      id: zod.number().int().min(1),
      mail: zod.string().email().max(99).nullable(),
      kind: zod.enum(['a', 'b']).default('a'),
      tags: zod.array(zod.string().trim().regex(/a/)).min(1).optional(),
      size: zod.string().transform((value) => value.length),
      at: zod.union([zod.date(), zod.literal(0)]),
    });

  test('is the same in every release of zod', () => {
    expect([z40, z3].map((zod) => fingerprint(row(zod)))).toEqual([fingerprint(row(z)), fingerprint(row(z))]);
    expect(fingerprint(mini.object({ a: mini.email() }))).toBe(fingerprint(o({ a: text.email() })));
  });

  test('ignores the order of fields, shared parts, messages and the text of functions', () => {
    const other = o({
      c: z.string('no').transform((t) => t.length),
      b: z.string(),
      a: z.string().readonly(),
    });

    expect(fingerprint(other)).toBe(fingerprint(o({ a: text, b: text, c: length })));
  });

  test('ignores a bound that is the time at which a process started', () => {
    expect(fingerprint(z.date().max(new Date(1)))).toBe(fingerprint(z.date().max(new Date(2))));
  });

  test('differs with whatever else changes', () => {
    const fields = [
      text,
      number,
      text.optional(),
      text.nullable(),
      text.min(1),
      text.min(2),
      text.regex(/a/),
    ];
    fields.push(
      text.regex(/b/),
      z.email(),
      z.enum(['a']),
      z.enum(['a', 'b']),
      z.array(text),
      length,
      text.trim(),
    );
    const schemas = [...fields.map((a) => o({ a })), o({ b: text }), z.looseObject({ a: text })];

    expect(new Set(schemas.map(fingerprint)).size).toBe(schemas.length);
  });

  test('is found for schemas that recur, even by making new ones', () => {
    const endless = (leaf) =>
      o({ leaf, left: z.lazy(() => endless(leaf)), right: z.lazy(() => endless(leaf)) });

    const [one, other] = [text, number].map((last) => fingerprint(o({ first: endless(text), last })));

    expect(one).not.toBe(other);
  });
});

describe('a value that was written under another schema', () => {
  const tree = (fields) => {
    const node = o({
      ...fields,
      get children() {
        return z.array(node);
      },
    });
    return node;
  };
  const either = z.union([o({ a: length }), o({ a: number, b: number })]);

  test.for([
    ['lacks an optional field', o({ a: text }), o({ a: text, b: text.optional() }), { a: 'x' }, { a: 'x' }],
    ['lacks a default', o({}), o({ b: text.default('d'), c: length.prefault('abc') }), {}, { b: 'd', c: 3 }],
    [
      'has a field more',
      o({ a: text, b: text }),
      z.strictObject({ a: text }),
      { a: 'x', b: 'y' },
      { a: 'x' },
    ],
    ['has the same transform', o({ a: length, b: text }), o({ a: length }), { a: 'xy', b: '' }, { a: 2 }],
    ['passes the end of a pipe', o({ a: number }), o({ a: length.pipe(number) }), { a: 2 }, { a: 2 }],
    ['has an unchecked default', o({ a: text }), o({ a: z.email().default('') }), { a: '' }, { a: '' }],
    ['fits a later option better', undefined, either, { a: 1, b: 2 }, { a: 1, b: 2 }],
    ['is of format 1 and transformed', undefined, o({ a: length }), { a: 2 }, { a: 2 }],
    [
      'is recursive',
      undefined,
      tree({}),
      { children: [{ a: 1, children: [] }] },
      { children: [{ children: [] }] },
    ],
    [
      'meets zod 4.0',
      undefined,
      z40.array(z40.object({ a: z40.date() })),
      [{ a: new Date(1), b: 1 }],
      [{ a: new Date(1) }],
    ],
    ['meets zod 3', undefined, z3.object({ a: z3.string().transform(Number) }), { a: 1, b: 1 }, { a: 1 }],
  ] as const)('is read if it %s', ([, writer, reader, value, expected]) => {
    expect(read(writer, reader, value)).toStrictEqual(expected);
  });

  test.for([
    ['lacks a field', o({}), o({ a: text }), {}],
    ['has another type', o({ a: number }), o({ a: text }), { a: 1 }],
    ['would have to be coerced', o({ a: o({}) }), o({ a: z.coerce.string() }), { a: {} }],
    ['fails a check', o({ a: text }), o({ a: text.refine((value) => value !== 'x') }), { a: 'x' }],
    ['was not transformed', o({ a: text }), o({ a: length }), { a: 'x' }],
    ['was transformed from another type', o({ a: number.transform(String) }), o({ a: length }), { a: 1 }],
    ['was not overwritten', o({ a: number }), o({ a: number.overwrite((n) => n * 2) }), { a: 1 }],
    ['is of format 1 and lacks a transformed field', undefined, o({ a: length }), {}],
    [
      'is wrong deep inside',
      undefined,
      o({ a: z.map(text, tree({ b: text })) }),
      { a: new Map([['k', { children: [] }]]) },
    ],
    ['fails a refinement of zod 3', undefined, z3.object({ a: z3.number().refine((n) => n > 1) }), { a: 1 }],
  ] as const)('is refused if it %s', ([, writer, reader, value]) => {
    expect(() => read(writer, reader, value)).toThrow(
      expect.objectContaining({ code: 'SCHEMA_MISMATCH', message: expect.stringMatching(/offer.*: a\b/) }),
    );
  });

  test('is checked without running a transform again, and under an equal schema not at all', () => {
    const double = vi.fn((n) => n * 2);
    const check = vi.fn(() => true);
    const fields = () => ({ a: number.transform(double).refine(check), b: number.overwrite(double) });

    expect(read(o(fields()), o(fields()), { a: 1, b: 1 })).toEqual({ a: 2, b: 2 });
    expect([double.mock.calls.length, check.mock.calls.length]).toEqual([2, 1]);
    expect(read(o(fields()), o({ ...fields(), c: text.optional() }), { a: 1, b: 1 })).toEqual({ a: 2, b: 2 });
    expect([double.mock.calls.length, check.mock.calls.length]).toEqual([4, 3]);
  });
});
