import { defineKey, type Reader } from 'forewarm';
import { describe, expect } from 'vitest';
import { entryNames } from '../../support/entries.js';
import { eventually } from '../../support/eventually.js';
import { test } from '../../support/fixture.js';
import { localHits, untilLocal } from '../../support/holders.js';
import type { Rig } from '../../support/rig.js';

const film = defineKey('film:{id}', { ttl: '1h', local: true, wait: 0 });
const capped = defineKey('film:{id}', { ttl: '1h', local: '1m', wait: 0 });
const other = defineKey('other', { ttl: '1d', local: true });
const one = { id: '1' };

/** As an eviction does, this leaves the copies alone. */
async function evictFilms(rig: Rig): Promise<void> {
  await rig.redis.del((await entryNames(rig)).filter((name) => name.includes('film')));
}

/** While a host sleeps, its wall clock runs on and `performance.now()` does not. */
async function sleepHost(rig: Rig, ms: number): Promise<void> {
  const { now } = Date;
  Date.now = () => now() + ms;
  rig.onClose(() => Object.assign(Date, { now }));
  // Waking takes a moment.
  await new Promise((awake) => setTimeout(awake, 3));
}

const valueOrMiss = (reader: Reader, key = film, params = one) => reader.get(key, params).catch(() => 'miss');

// `get` has a shorter way to a copy while nobody listens.
describe.for([
  ['with a listener', {}],
  ['without a listener', { onEvent: undefined }],
] as const)('%s', ([, options]) => {
  async function holding(rig: Rig, value: unknown, key = film) {
    const reader = rig.reader(options);
    await Promise.all([reader.set(key, one, value), reader.set(other, {}, 'other')]);
    const first = await reader.get(key, one);
    return { reader, first, local: await untilLocal(reader, () => reader.get(key, one)) };
  }

  /** Has the lease renewed, by way of another key. */
  async function resume(reader: Reader): Promise<void> {
    await untilLocal(reader, () => reader.get(other));
  }

  test('a copy outlives its entry in Redis, but not a sleep of the host past its lease', async ({ rig }) => {
    const { reader } = await holding(rig, 'old');
    await evictFilms(rig);
    expect(await untilLocal(reader, () => valueOrMiss(reader))).toBe('old');

    await sleepHost(rig, 2000);
    expect(await valueOrMiss(reader)).toBe('miss');
  });

  test.for([
    ['its TTL', film, 3_600_000],
    ['the duration in `local`', capped, 60_000],
  ] as const)('a copy ends with %s, under a new lease too', async ([, key, ms], { rig }) => {
    const { reader } = await holding(rig, 'old', key);
    await evictFilms(rig);
    await sleepHost(rig, ms);
    await resume(reader);
    expect(await valueOrMiss(reader, key)).toBe('miss');
  });

  test('a capped copy that is read late in its life is checked in the background', async ({ rig }) => {
    const { reader } = await holding(rig, 'old', capped);
    await sleepHost(rig, 46_000);
    await resume(reader);
    await untilLocal(reader, () => reader.get(capped, one));
    // Replies come in order, so that of the check is in once this one is.
    await valueOrMiss(reader, capped, { id: 'other' });
    await evictFilms(rig);

    await sleepHost(rig, 46_000);
    await resume(reader);
    expect(await valueOrMiss(reader, capped)).toBe('old');
    await eventually(async () => expect(await valueOrMiss(reader, capped)).toBe('miss'));
  });

  test('plain values are frozen through and through', async ({ rig }) => {
    const { first, local } = await holding(rig, { cast: [{ name: 'a' }] });
    for (const value of [first, local]) {
      expect(() => Object.assign((value as { cast: [object] }).cast[0], { name: 'b' })).toThrow(TypeError);
    }
  });

  test('values that freezing cannot protect are copied', async ({ rig }) => {
    const make = () => ({ at: new Date(1), rows: [{ seen: new Set([1]) }], bytes: Buffer.from('abc') });
    const { reader, first, local } = await holding(rig, make());
    for (const value of [first, local] as ReturnType<typeof make>[]) {
      value.at.setTime(2);
      value.rows[0]?.seen.clear();
      value.bytes.fill(0);
    }
    expect(await untilLocal(reader, () => reader.get(film, one))).toStrictEqual(make());
  });

  test('copies stay within localMaxBytes, and one that is too large evicts nothing', async ({ rig }) => {
    const reader = rig.reader({ ...options, localMaxBytes: 100_000 });
    const ids = Array.from({ length: 200 }, (_, id) => ({ id: `${id}` }));
    const huge = { id: 'huge' };
    await Promise.all(ids.map((params) => reader.set(film, params, 'x'.repeat(1000))));
    await reader.set(film, huge, 'x'.repeat(100_000));
    await untilLocal(reader, () => reader.get(film, one));
    await reader.getMany(film, [...ids, huge]);

    const before = await localHits(reader);
    await reader.getMany(film, [...ids, huge]);
    const kept = (await localHits(reader)) - before;
    expect(kept).toBeGreaterThan(10);
    expect(kept).toBeLessThan(25);
    expect(Number(/^forewarm_local_bytes.* (\d+)$/m.exec(await reader.metrics())?.[1])).toBeLessThan(100_000);
  });
});
