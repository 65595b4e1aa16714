// What format 2 puts in an entry, byte for byte. Every later release must open it: add to this file, never edit it.
import { defineKey, defineType } from 'forewarm';
import { expect } from 'vitest';
import { z } from 'zod';
import { inheritedTagsOf, writerFingerprintOf } from '../../../src/entries/header.js';
import { definitionOf } from '../../../src/keys/key.js';
import { test } from '../../support/fixture.js';

const product = defineKey('product:{id}', {
  ttl: '1h',
  absentTtl: '1h',
  types: [defineType(URL, { name: 'URL', encode: (url) => url.href, decode: (href) => new URL(href) })],
  value: z.object({
    name: z
      .string()
      .min(1)
      .transform((name) => name.length),
    more: z.unknown(),
  }),
});

test.for([
  {
    holding: 'MessagePack',
    hex: 'f170000000000000000036ee80000000000000229da99efa6a2b7bef808b562ab12acec82fb032578a05000000000ebe5e006c1c7d06400292c702740101d4724191a331303001',
    value: { name: 2, more: [new Uint8Array([1]), { 100: 1 }] },
    tags: ['t:shop:7'],
  },
  {
    holding: "V8's format",
    hex: 'f130000000000000000036ee800000000000ffffff0f6f22046e616d65490422046d6f72654e00000000000000807b028b562ab12acec82fb032578a05000000000ebe5e006c1c7d06',
    value: { name: 2, more: -0 },
    tags: ['t:shop:7'],
  },
  {
    holding: 'no value',
    hex: 'f121000000000000000036ee8000000000008b562ab12acec82fb032578a05000000000e',
    value: undefined,
    tags: ['t:shop:7'],
  },
  {
    holding: 'a custom type',
    hex: 'f150000000000000000036ee80000000000000109da99efa6a2b7bef80be5e006c1c7d06c1400281a0810181a355524ca3613a62',
    value: { name: 2, more: new Map([[1, new URL('a:b')]]) },
    tags: [],
  },
  {
    holding: 'bundled strings',
    hex: 'f150000000000000000036ee80000000000000109da99efa6a2b7bef80be5e006c1c7d06400298d66200000014c1fbc1fbc1fbc1fbc1fbc1fbc1fbc1fbd968ec9881ed999420ec9881ed9994ec9881ed999420ec9881ed9994ec9881ed999420ec9881ed9994ec9881ed999420ec9881ed9994ec9881ed999420ec9881ed9994ec9881ed999420ec9881ed9994ec9881ed999420ec9881ed9994ec9881ed999420ec9881ed9994a0',
    value: { name: 2, more: Array(8).fill('영화 영화') },
    tags: [],
  },
])('an entry with $holding is a hit', async ({ hex, value, tags }, { rig }) => {
  const entry = Buffer.from(hex, 'hex');
  entry.writeUIntBE(Number((await rig.redis.time())[0]) * 1000, 2, 6);
  await rig.redis.set(`${rig.prefix}:{product:1}QP7Ehp:1`, entry, 'PX', 3_600_000);

  expect(await rig.reader().get(product, { id: '1' }, { wait: 0 })).toStrictEqual(value);
  expect(inheritedTagsOf(entry)).toEqual(tags);
  expect(writerFingerprintOf(entry)).toBe(value ? definitionOf(product).values.fingerprint : '');
});
