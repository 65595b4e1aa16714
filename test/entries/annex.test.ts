import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { Decoder } from '../../src/entries/codec/codec.js';
import { inheritedTagsOf, readHeader, writerFingerprintOf } from '../../src/entries/header.js';
import { NO_TIMING, pendingEntry, prepare } from '../../src/entries/pending-entry.js';
import { defineKey, definitionOf } from '../../src/keys/key.js';

const typed = definitionOf(defineKey('typed', { ttl: '1m', value: z.unknown() }));
const untyped = definitionOf(defineKey('untyped', { ttl: '1m' }));

const manyShapes = Array.from({ length: 70 }, (_, index) => ({ [`field${index}`]: index + 60 }));
const values = [{ id: 1, at: new Date(5) }, 'text', { zero: -0 }, manyShapes];
const fifty = Array.from({ length: 50 }, (_, index) => `product:${index}\ud800`);
const pastTheTable = Array.from({ length: 200 }, () => randomBytes(500).toString('hex'));

function entryOf(definition, value, inheritedTags) {
  const prepared = { ...prepare(definition, {}, value), inheritedTags };
  const raw = pendingEntry(definition, prepared, NO_TIMING, 7).entry;
  return { raw, header: readHeader(raw) };
}

test('an entry gives back its value, its inherited tags and the fingerprint of its writer', () => {
  for (const definition of [typed, untyped]) {
    for (const tags of [[], fifty, pastTheTable]) {
      for (const value of values) {
        const { raw, header } = entryOf(definition, value, tags);

        expect(definition.values.decode(raw, header.bodyOffset)).toStrictEqual(value);
        expect(inheritedTagsOf(raw)).toEqual(tags);
        expect(writerFingerprintOf(raw)).toBe(definition.values.fingerprint);
      }
    }
  }
  expect([typed.values.fingerprint.length, untyped.values.fingerprint]).toEqual([6, '']);
});

test('an absent entry inherits tags too', () => {
  const { raw, header } = entryOf(typed, undefined, fifty);

  expect([header.absent, inheritedTagsOf(raw), writerFingerprintOf(raw)]).toEqual([true, fifty, '']);
});

test('a decoder that knows of no annex, as in format 1, reads the value', () => {
  for (const tags of [[], fifty, pastTheTable.slice(0, 100)]) {
    for (const value of values) {
      const { raw, header } = entryOf(typed, value, tags);

      expect(new Decoder().decode(raw, header.bodyOffset)).toStrictEqual(value);
    }
  }
});
