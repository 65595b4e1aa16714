import { defineKey, type Reader } from 'forewarm';
import { describe, expect, vi } from 'vitest';
import { entryNames } from '../../support/entries.js';
import { test } from '../../support/fixture.js';
import type { Rig } from '../../support/rig.js';

const film = defineKey('film:{id}', { ttl: '1h', local: '1m', wait: 0, tags: () => ['films'] });
const one = { id: '1' };

/** As another process's invalidation does, this leaves the copies alone. */
async function emptyRedis(rig: Rig): Promise<void> {
  await rig.redis.del(await entryNames(rig));
}

function advanceClock(rig: Rig, ms: number): void {
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + ms);
  rig.onClose(() => clock.mockRestore());
}

const valueOrMiss = (reader: Reader, params = one) => reader.get(film, params).catch(() => 'miss');

// `get` has a shorter way to a copy while nobody listens.
describe.for([
  ['with a listener', {}],
  ['without a listener', { onEvent: undefined }],
] as const)('%s', ([, options]) => {
  async function holding(rig: Rig, value: unknown) {
    const reader = rig.reader(options);
    await reader.set(film, one, value);
    return { reader, first: await reader.get(film, one) };
  }

  test('a copy is served without Redis, for no longer than `local`', async ({ rig }) => {
    const { reader } = await holding(rig, 'old');
    await emptyRedis(rig);
    expect(await valueOrMiss(reader)).toBe('old');

    advanceClock(rig, 60_000);
    expect(await valueOrMiss(reader)).toBe('miss');
  });

  test('a copy that is read late in its life is renewed in the background', async ({ rig }) => {
    const { reader } = await holding(rig, 'old');
    const [name = ''] = await entryNames(rig);
    const entry = (await rig.redis.getBuffer(name)) as Buffer;
    entry.write('new', entry.lastIndexOf('old'));
    await rig.redis.set(name, entry);
    advanceClock(rig, 46_000);

    expect(await valueOrMiss(reader)).toBe('old');
    // Replies come in order, so the renewal's is in once this one is.
    await valueOrMiss(reader, { id: 'other' });
    await emptyRedis(rig);
    expect(await valueOrMiss(reader)).toBe('new');
  });

  test('plain values are frozen through and through', async ({ rig }) => {
    const { reader, first } = await holding(rig, { cast: [{ name: 'a' }] });
    for (const value of [first, await reader.get(film, one)]) {
      expect(() => Object.assign((value as { cast: [object] }).cast[0], { name: 'b' })).toThrow(TypeError);
    }
  });

  test('values that freezing cannot protect are copied', async ({ rig }) => {
    const make = () => ({ at: new Date(1), seen: new Set([1]), bytes: Buffer.from('abc') });
    const { reader, first } = await holding(rig, make());
    await emptyRedis(rig);
    for (const value of [first, await reader.get(film, one)] as ReturnType<typeof make>[]) {
      value.at.setTime(2);
      value.seen.clear();
      value.bytes.fill(0);
    }
    expect(await reader.get(film, one)).toEqual(make());
  });

  test.for([
    ['set', (writer: Reader) => writer.set(film, one, 'new'), 'new'],
    ['invalidate', (writer: Reader) => writer.invalidate(film, one), 'miss'],
    ['invalidateTag', (writer: Reader) => writer.invalidateTag('films'), 'miss'],
    ['invalidateAll', (writer: Reader) => writer.invalidateAll(film), 'miss'],
  ] as const)(
    '%s through any reader of the process purges the copy',
    async ([, write, expected], { rig }) => {
      const { reader } = await holding(rig, 'old');
      await write(rig.reader());
      expect(await valueOrMiss(reader)).toBe(expected);
    },
  );

  test('copies stay within localMaxBytes, and one that is too large evicts nothing', async ({ rig }) => {
    const reader = rig.reader({ ...options, localMaxBytes: 100_000 });
    const ids = Array.from({ length: 200 }, (_, id) => ({ id: `${id}` }));
    const huge = { id: 'huge' };
    await Promise.all(ids.map((params) => reader.set(film, params, 'x'.repeat(1000))));
    await reader.set(film, huge, 'x'.repeat(100_000));
    await reader.getMany(film, [...ids, huge]);
    await emptyRedis(rig);

    const values = await Promise.all(ids.map((params) => valueOrMiss(reader, params)));
    const kept = values.filter((value) => value !== 'miss').length;
    expect(kept).toBeGreaterThan(10);
    expect(kept).toBeLessThan(100);
    expect(await valueOrMiss(reader, huge)).toBe('miss');
  });
});
