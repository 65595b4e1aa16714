const { createReader, defineKey } = require('forewarm');
const { createTestReader } = require('forewarm/testing');
const { defineHandler } = require('forewarm/worker');

// The same tests run under both Jest and Vitest.
const runner = typeof vi === 'undefined' ? jest : vi;

const order = defineKey('order:{id}', { ttl: '1m' });
const newOrder = () => ({ placedAt: new Date(), lines: new Map([['chair', 2]]), discount: -0 });

beforeEach(() => {
  runner.useFakeTimers();
});
afterEach(() => {
  runner.useRealTimers();
});

describe('the test reader', () => {
  test('loads again once the TTL has passed', async () => {
    const load = runner.fn(newOrder);
    const cache = createTestReader({ handlers: [defineHandler(order, { load })] });

    const first = await cache.get(order, { id: '1' });
    expect(first.placedAt).toBeInstanceOf(Date);
    expect(first.lines).toBeInstanceOf(Map);

    runner.advanceTimersByTime(30_000);
    expect(await cache.get(order, { id: '1' })).toEqual(first);
    runner.advanceTimersByTime(31_000);
    expect((await cache.get(order, { id: '1' })).placedAt - first.placedAt).toBe(61_000);
    expect(load).toHaveBeenCalledTimes(2);
  });

  test('batches, and reloads a value made from others, with no timer moved', async () => {
    const total = defineKey('total', { ttl: '1m' });
    const loadMany = runner.fn((items) => {
      for (const item of items) item.resolve(loadMany.mock.calls.length);
    });
    const load = async (_params, ctx) => (await ctx.getMany(order, [{ id: '1' }, { id: '2' }])).join('+');
    const cache = createTestReader({
      handlers: [defineHandler(order, { loadMany }), defineHandler(total, { load })],
    });

    expect(await cache.get(total)).toBe('1+1');
    await cache.invalidate(order, { id: '2' }, { reload: true });
    expect(await cache.getEntry(total)).toMatchObject({ value: '1+2', waited: false });
  });

  test('gives up on a slow origin after the wait', async () => {
    const load = () => new Promise(() => {});
    const cache = createTestReader({ handlers: [defineHandler(order, { load })] });

    const outcome = cache.get(order, { id: '1' }).catch((error) => error.code);
    await runner.advanceTimersByTimeAsync(5000);
    expect(await outcome).toBe('WAIT_TIMEOUT');
    await cache.close();
  });
});

test('a real reader works under fake timers, and after them', async () => {
  const cache = createReader({ redis: process.env.REDIS_URL, prefix: `test-${process.pid}` });
  try {
    const stored = newOrder();
    await cache.set(order, { id: '1' }, stored);
    const read = await cache.get(order, { id: '1' });
    expect(read).toEqual(stored);
    expect(read.placedAt).toBeInstanceOf(Date);
    expect(read.lines).toBeInstanceOf(Map);

    runner.useRealTimers();
    expect(await cache.get(order, { id: '1' })).toEqual(stored);
  } finally {
    await cache.close();
  }
});
