import { defineKey, type Key, type KeyOptions } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { describe, expect } from 'vitest';
import { z } from 'zod';
import { tagsSignature } from '../../src/invalidation/tags-signature.js';
import { definitionOf } from '../../src/keys/key.js';
import { entryNames } from '../support/entries.js';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';

// biome-ignore lint/suspicious/noExplicitAny: the functions below read values of every shape
type Tags = KeyOptions<unknown, any, any, unknown, unknown>['tags'];

const params = z.object({ id: z.number(), locale: z.string().optional() });
const item = (tags?: Tags) => defineKey('item:{id}', { ttl: '1h', params, ...(tags && { tags }) });
const dearFrom = (least: number) => item((_params, { price }) => (price >= least ? ['dear'] : []));
const lossy = defineKey('item:{id}', {
  ttl: '1h',
  params,
  codec: { encode: ({ price }: { price: number; shop?: number }) => price, decode: (price) => ({ price }) },
  tags: (_params, { shop }) => [`shop:${shop}`],
});
const deploy = (rig: Rig, key: Key) => rig.worker([defineHandler(key, { load: () => ({ price: 0 }) })]);

describe.concurrent('after a deploy', () => {
  test.for<[string, Tags]>([
    ['adds', undefined],
    ['changes', ({ id }) => [`item:${id}`]],
  ])('that %s tags, they reach what old code wrote before it and since', async ([, oldTags], { rig }) => {
    const [before, after] = [item(oldTags), item(({ id }) => [`item:${id}`, 'catalog'])];
    const oldCode = rig.reader();
    await deploy(rig, before);
    await oldCode.set(before, { id: 1 }, { price: 1 });

    await deploy(rig, after);
    await oldCode.set(before, { id: 2 }, { price: 1 });
    await oldCode.get(before, { id: 3 });
    expect(await oldCode.get(before, { id: 2 })).toEqual({ price: 1 });
    await rig.reader().invalidateTag('catalog');

    expect(await entryNames(rig)).toEqual([]);
  });

  test.for([
    ['for the first time', false],
    ['with the same text as before', true],
  ])(
    'that changes a branch, %s, only the entries that take it are dropped',
    async ([, ranBefore], { rig }) => {
      const reader = rig.reader();
      if (ranBefore) await (await deploy(rig, dearFrom(10))).stop();
      await Promise.all([1, 7, 20].map((id) => reader.set(dearFrom(10), { id }, { price: id })));

      await deploy(rig, dearFrom(5));

      expect(await entryNames(rig)).toEqual([
        expect.stringContaining('item:1}'),
        expect.stringContaining('item:20}'),
      ]);
    },
  );

  test('that changes a branch, a later check finds what old code has written since', async ({ rig }) => {
    await (await deploy(rig, dearFrom(10))).stop();
    await deploy(rig, dearFrom(5));

    const oldCode = rig.reader();
    await Promise.all([1, 7].map((id) => oldCode.set(dearFrom(10), { id }, { price: id })));

    await expect
      .poll(() => entryNames(rig), { timeout: 20_000 })
      .toEqual([expect.stringContaining('item:1}')]);
  });

  test("that changes only the function's names, nothing is dropped", async ({ rig }) => {
    const [before, after] = [
      item(({ id, locale }) => [`${locale}:${id}`]),
      item((e) => [`${e.locale}:${e.id}`]),
    ];
    const reader = rig.reader();
    await deploy(rig, before);
    await reader.set(before, { id: 1, locale: 'de' }, { price: 1 });

    await deploy(rig, after);
    await reader.set(before, { id: 2 }, { price: 1 });

    expect(await reader.invalidateTag('other')).toMatchObject({ removed: 0 });
    expect(await entryNames(rig)).toHaveLength(2);
  });

  test.for<[string, Key]>([
    ['tests for a hashed param', item((given) => ['locale' in given ? 'local' : 'global'])],
    ['reads what a codec drops', lossy],
  ])('that changes nothing, a function that %s drops nothing', async ([, key], { rig }) => {
    await (await deploy(rig, key)).stop();
    await rig.reader().set(key, { id: 1, ...(key !== lossy && { locale: 'de' }) }, { price: 1, shop: 7 });

    await deploy(rig, key);

    expect(await entryNames(rig)).toHaveLength(1);
  });

  test('an entry whose tags come from hashed params stays, and any tag removes it', async ({ rig }) => {
    const reader = rig.reader();
    await reader.set(
      item(() => ['items']),
      { id: 1, locale: 'de' },
      { price: 1 },
    );

    await deploy(
      rig,
      item(({ locale }) => [`${locale}`]),
    );

    expect(await reader.invalidateTag('de')).toMatchObject({ removed: 1 });
  });
});

test.for<[string, boolean, Tags, Tags]>([
  [
    'names',
    true,
    (_, post) => post.topics.map((topic: string) => `t:${topic}`),
    (_, a) => a.topics.map((b: string) => `t:${b}`),
  ],
  ['order', true, ({ id }) => ['a', `${id}`], ({ id }) => [`${id}`, 'a']],
  [
    'a callback',
    false,
    (_, a) => a.topics.map((b: string) => `t:${b}`),
    (_, a) => a.topics.map((b: string) => `u:${b}`),
  ],
  ['a condition', false, (_, _a) => ['a'], (_, a) => (a.state === 'new' ? ['a', 'b'] : ['a'])],
  [
    'an endless walk',
    false,
    (_, _a) => ['a'],
    (_, a) => {
      let node = a;
      while (node.parent) node = node.parent;
      return [node.id];
    },
  ],
])('functions that differ in %s have the same signature: %s', ([, same, ...functions]) => {
  const [first, second] = functions.map((tags) => tagsSignature(definitionOf(item(tags))));

  expect(first === second).toBe(same);
});
