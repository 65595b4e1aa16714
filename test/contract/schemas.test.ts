import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect, vi } from 'vitest';
import { z } from 'zod';
import { coded, failureOf } from '../support/failure.js';
import { contract } from './contract.js';

const timing = { ttl: '10m', wait: '20s' } as const;

class Money {
  constructor(readonly cents: bigint) {}
}

contract((test) => {
  test('a value schema runs once, on write, and its output is what readers get', async ({ cache }) => {
    const double = vi.fn((n: number) => n * 2);
    const key = defineKey('seats', { ...timing, value: z.object({ free: z.number().transform(double) }) });
    const reader = await cache.open(defineHandler(key, { load: () => ({ free: 21, internal: 'stripped' }) }));

    expect([await reader.get(key), await reader.get(key)]).toEqual([{ free: 42 }, { free: 42 }]);
    expect(double).toHaveBeenCalledOnce();
  });

  test('a value that its schema refuses fails the read, with the field', async ({ cache }) => {
    const key = defineKey('seats', { ...timing, value: z.object({ free: z.number().min(0) }) });
    const reader = await cache.open(defineHandler(key, { load: () => ({ free: -1 }) }));

    expect(await failureOf(reader.get(key))).toMatchObject(coded('INVALID_VALUE', 'free'));
  });

  test('a params schema runs once, and its output is what the handler gets', async ({ cache }) => {
    const key = defineKey('page:{n}', {
      ...timing,
      params: z.object({ n: z.number().transform((n) => n + 1) }),
    });
    const reader = await cache.open(defineHandler(key, { load: ({ n }) => n }));

    expect(await reader.get(key, { n: 1 })).toBe(2);
  });

  test('a codec brings a class back on a miss and on a hit', async ({ cache }) => {
    const codec = { encode: (money: Money) => money.cents, decode: (cents: bigint) => new Money(cents) };
    const key = defineKey('price', { ...timing, value: z.instanceof(Money), codec });
    const reader = await cache.open(defineHandler(key, { load: () => new Money(950n) }));

    expect([await reader.get(key), await reader.get(key)]).toStrictEqual([new Money(950n), new Money(950n)]);
  });

  test.for(['encode', 'decode'])(
    'a codec whose %s throws fails the read after one load',
    async (step, { cache }) => {
      const same = (value: unknown) => value;
      const broken = () => {
        throw new Error('cannot convert');
      };
      const key = defineKey('price', { ...timing, codec: { encode: same, decode: same, [step]: broken } });
      const load = vi.fn(() => 1);
      const reader = await cache.open(defineHandler(key, { load, backoff: { min: '1m' } }));

      expect(await failureOf(reader.get(key))).toMatchObject(coded('INVALID_VALUE', 'cannot convert'));
      expect(load).toHaveBeenCalledOnce();
    },
  );
});
