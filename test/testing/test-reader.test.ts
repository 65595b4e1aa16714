import { defineKey, type Reader } from 'forewarm';
import { createTestReader } from 'forewarm/testing';
import { defineHandler, type Handler } from 'forewarm/worker';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';

const value = z.object({ shop: z.string(), n: z.number() });
const inVersion = (version: number) =>
  defineKey('item:{id}', {
    ttl: '1m',
    stale: '1m',
    staleIfError: '5m',
    version,
    value,
    tags: (_params, { shop }) => [`shop:${shop}`],
  });
const item = inVersion(1);
const a = { id: 'a' };
const b = { id: 'b' };

/** Numbers its loads. Each id is its own shop. */
function origin() {
  const state = { reasons: [] as string[], during: (): unknown => undefined };
  const handler = defineHandler(item, {
    async load({ id }, { reason }) {
      const n = state.reasons.push(reason);
      await state.during();
      return id === 'none' ? null : { shop: id, n };
    },
  });
  return { state, handlers: [handler] };
}

const READERS: [string, (rig: Rig, handlers: Handler[]) => Promise<Reader>][] = [
  ['the test reader', async (_rig, handlers) => createTestReader({ handlers })],
  ['the real reader', (rig, handlers) => rig.worker(handlers).then(() => rig.reader())],
];

describe.each(READERS)('%s', (_name, open) => {
  test('loads once, and gives each caller its own value', async ({ rig }) => {
    const { state, handlers } = origin();
    const cache = await open(rig, handlers);
    const [first, second] = await cache.getMany(item, [a, a]);
    expect(first).toEqual({ shop: 'a', n: 1 });
    expect(second).not.toBe(first);
    expect(await cache.getEntry(item, a)).toMatchObject({ status: 'fresh', value: first, waited: false });
    expect(await cache.getEntries(item, [{ id: 'none' }, {} as never])).toMatchObject([
      { status: 'absent', waited: true },
      { status: 'error', error: coded('INVALID_PARAMS') },
    ]);
    expect(state.reasons).toEqual(['miss', 'miss']);
  });

  test('sets, invalidates and refreshes', async ({ rig }) => {
    const { state, handlers } = origin();
    const cache = await open(rig, handlers);
    async function numbers() {
      const values = [await cache.get(item, a), await cache.get(item, b)];
      return values.map((value) => value?.n);
    }
    await cache.set(item, a, { shop: 'a', n: -1 });
    await cache.set(item, b, { shop: 'b', n: -2 });
    expect(await failureOf(cache.set(item, a, 'text' as never))).toMatchObject(coded('INVALID_VALUE'));
    await cache.invalidate(inVersion(3), a);
    expect(await numbers()).toEqual([-1, -2]);
    await cache.invalidate(inVersion(2), a);
    expect(await numbers()).toEqual([1, -2]);
    await cache.invalidateTag('shop:b');
    expect(await numbers()).toEqual([1, 2]);
    await cache.invalidateAll(inVersion(3));
    expect(await numbers()).toEqual([3, 4]);
    await cache.refresh(item, a);
    await eventually(async () => expect(await numbers()).toEqual([5, 4]));
    expect(state.reasons).toEqual([...Array(4).fill('invalidated'), 'manual']);
  });

  test.for([
    ['invalidate', (cache: Reader) => cache.invalidate(item, a), 2],
    ['invalidateTag', (cache: Reader) => cache.invalidateTag('shop:a'), 2],
    ['another tag', (cache: Reader) => cache.invalidateTag('shop:b'), 1],
    ['set', (cache: Reader) => cache.set(item, a, { shop: 'a', n: -1 }), -1],
  ] as const)('%s during a load', async ([, change, expected], { rig }) => {
    const { state, handlers } = origin();
    const cache = await open(rig, handlers);
    const later = new Promise((resolve) => {
      state.during = async () => {
        state.during = () => {};
        await change(cache);
        resolve(cache.get(item, a));
      };
    });
    await cache.get(item, a);
    expect(await later).toMatchObject({ n: expected });
  });

  test('a read that does not wait misses, and starts the load', async ({ rig }) => {
    const cache = await open(rig, origin().handlers);
    expect(await failureOf(cache.get(item, a, { wait: 0 }))).toMatchObject(coded('WAIT_TIMEOUT'));
    await eventually(async () =>
      expect(await cache.getEntry(item, a, { wait: 0 })).toMatchObject({ status: 'fresh' }),
    );
  });
});

test('fake timers move an entry through its stale windows', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { state, handlers } = origin();
  const cache = createTestReader({ handlers });
  await cache.get(item, a);
  vi.advanceTimersByTime(61_000);
  expect(await cache.getEntry(item, a)).toMatchObject({ status: 'stale', value: { n: 1 }, waited: false });
  await cache.idle();
  expect(await cache.getEntry(item, a)).toMatchObject({ status: 'fresh', value: { n: 2 } });

  state.during = () => Promise.reject(new Error('no database'));
  vi.advanceTimersByTime(180_000);
  expect(await cache.getEntry(item, a)).toMatchObject({ status: 'stale', value: { n: 2 }, waited: true });
  vi.advanceTimersByTime(300_000);
  expect(await failureOf(cache.get(item, a))).toMatchObject(coded('LOAD_FAILED', 'no database'));
});

test('reads of a key or a pattern fail until they are restored', async () => {
  const cache = createTestReader({ handlers: origin().handlers });
  const outcomes = async () =>
    (await cache.getEntries(item, [a, b])).map((entry) => ('error' in entry ? entry.error.code : 'ok'));
  expect(await outcomes()).toEqual(['ok', 'ok']);
  const restoreAll = cache.failReads(item, { code: 'REDIS_UNAVAILABLE' });
  const restoreOne = cache.failReads(item, { code: 'OVERLOADED', params: a });
  expect(await outcomes()).toEqual(['OVERLOADED', 'REDIS_UNAVAILABLE']);
  restoreAll();
  expect(await outcomes()).toEqual(['OVERLOADED', 'ok']);
  restoreOne();
  expect(await outcomes()).toEqual(['ok', 'ok']);
  expect(() => cache.failReads(item, { code: 'DOWN' as never })).toThrow('code');
});

test('a wait ends with its time, a missing handler, or close', async () => {
  const { state, handlers } = origin();
  state.during = () => new Promise(() => {});
  const cache = createTestReader({ handlers });
  const late = cache.get(item, a, { wait: '5ms' });
  expect(await failureOf(late)).toMatchObject(coded('WAIT_TIMEOUT', 'still running'));
  expect(await failureOf(cache.get(inVersion(2), a))).toMatchObject(coded('WAIT_TIMEOUT', 'no handler'));
  const waiting = failureOf(cache.get(item, a));
  await cache.close();
  expect(await waiting).toMatchObject(coded('CLOSED'));
  expect(await failureOf(cache.invalidate(item, a))).toMatchObject(coded('CLOSED'));
});
