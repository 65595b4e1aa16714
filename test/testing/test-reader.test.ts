import { createTestReader } from 'forewarm/testing';
import { defineHandler } from 'forewarm/worker';
import { expect, onTestFinished, test, vi } from 'vitest';
import { coded, failureOf } from '../support/failure.js';
import { ids } from '../support/ids.js';

import { a, b, inVersion, item, origin } from '../support/numbered-origin.js';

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

test('an origin that has failed, or asked for a pause, is called again at once, and no timer is left', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let load = (_ctx): unknown => ({ shop: 'a', n: 1 });
  const cache = createTestReader({ handlers: [defineHandler(item, { load: (_params, ctx) => load(ctx) })] });
  const works = load;
  await cache.getMany(item, ids(10));
  await cache.invalidateAll(item);

  for (load of [() => Promise.reject(new Error('down')), (ctx) => Promise.reject(ctx.retryAfter('1h'))]) {
    for (const params of ids(10))
      expect(await failureOf(cache.get(item, params))).toMatchObject(coded('LOAD_FAILED'));
  }
  load = works;

  expect(await cache.get(item, a)).toMatchObject({ n: 1 });
  await vi.advanceTimersByTimeAsync(0);
  expect(vi.getTimerCount()).toBe(0);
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
