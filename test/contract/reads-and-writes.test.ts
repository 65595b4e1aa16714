import type { Reader } from 'forewarm';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { a, b, inVersion, item, origin } from '../support/numbered-origin.js';
import { contract } from './contract.js';

contract((test) => {
  test('loads once, and gives each caller its own value', async ({ cache }) => {
    const { state, handlers } = origin();
    const reader = await cache.open(...handlers);
    const [first, second] = await reader.getMany(item, [a, a]);
    expect(first).toEqual({ shop: 'a', n: 1 });
    expect(second).not.toBe(first);
    expect(await reader.getEntry(item, a)).toMatchObject({ status: 'fresh', value: first, waited: false });
    expect(await reader.getEntries(item, [{ id: 'none' }, {} as never])).toMatchObject([
      { status: 'absent', waited: true },
      { status: 'error', error: coded('INVALID_PARAMS') },
    ]);
    expect(state.reasons).toEqual(['miss', 'miss']);
  });

  test('sets, invalidates and refreshes', async ({ cache }) => {
    const { state, handlers } = origin();
    const reader = await cache.open(...handlers);
    async function numbers() {
      const values = [await reader.get(item, a), await reader.get(item, b)];
      return values.map((value) => value?.n);
    }
    await reader.set(item, a, { shop: 'a', n: -1 });
    await reader.set(item, b, { shop: 'b', n: -2 });
    expect(await failureOf(reader.set(item, a, 'text' as never))).toMatchObject(coded('INVALID_VALUE'));
    await reader.invalidate(inVersion(3), a);
    expect(await numbers()).toEqual([-1, -2]);
    await reader.invalidate(inVersion(2), a);
    expect(await numbers()).toEqual([1, -2]);
    await reader.invalidateTag('shop:b');
    expect(await numbers()).toEqual([1, 2]);
    await reader.invalidateAll(inVersion(3));
    expect(await numbers()).toEqual([3, 4]);
    await reader.refresh(item, a);
    await eventually(async () => expect(await numbers()).toEqual([5, 4]));
    expect(state.reasons).toEqual([...Array(4).fill('invalidated'), 'manual']);
  });

  test.for([
    ['invalidate', (reader: Reader) => reader.invalidate(item, a), 2],
    ['invalidateTag', (reader: Reader) => reader.invalidateTag('shop:a'), 2],
    ['another tag', (reader: Reader) => reader.invalidateTag('shop:b'), 1],
    ['set', (reader: Reader) => reader.set(item, a, { shop: 'a', n: -1 }), -1],
  ] as const)('%s during a load', async ([, change, expected], { cache }) => {
    const { state, handlers } = origin();
    const reader = await cache.open(...handlers);
    const later = new Promise((resolve) => {
      state.during = async () => {
        state.during = () => {};
        await change(reader);
        resolve(reader.get(item, a));
      };
    });
    await reader.get(item, a);
    expect(await later).toMatchObject({ n: expected });
  });

  test('a read that does not wait misses, and starts the load', async ({ cache }) => {
    const reader = await cache.open(...origin().handlers);
    expect(await failureOf(reader.get(item, a, { wait: 0 }))).toMatchObject(coded('WAIT_TIMEOUT'));
    await eventually(async () =>
      expect(await reader.getEntry(item, a, { wait: 0 })).toMatchObject({ status: 'fresh' }),
    );
  });
});
