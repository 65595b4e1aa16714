import { AsyncLocalStorage } from 'node:async_hooks';
import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { coded, failureOf } from '../support/failure.js';
import { heldHandler } from '../support/held-handler.js';
import { ids } from '../support/ids.js';
import { contract } from './contract.js';

const timing = { ttl: '10m', wait: '20s' } as const;
const one = { id: '42' };

const report = defineKey('report:{day}', { ...timing, params: z.object({ day: z.date() }) });
const dayOfMonth = defineHandler(report, { load: ({ day }) => day.getUTCDate() });
const january = (date) => ({ day: new Date(Date.UTC(2026, 0, date)) });

contract((test) => {
  test.for([
    ['get', (reader, params) => reader.get(report, params)],
    ['getMany', (reader, params) => reader.getMany(report, [params])],
    ['a read that does not wait', (reader, params) => reader.getEntry(report, params, { wait: 0 })],
    ['warm', (reader, params) => reader.warm(report, [january(1), params])],
    ['refresh', (reader, params) => reader.refresh(report, params)],
  ])('%s loads the params as they were at the call', async ([, call], { cache }) => {
    const { handler, loads } = heldHandler(report);
    const reader = await cache.open(handler);
    const params = january(1);

    const called = call(reader, params);
    params.day.setUTCDate(2);

    const load = await loads.next();
    expect(load.params).toEqual(january(1));
    load.resolve(1);
    await called;
  });

  test('warm and invalidateMany take each params as they were yielded', async ({ cache }) => {
    const reader = await cache.open(dayOfMonth);
    function* days() {
      for (const params = january(1); params.day.getUTCDate() <= 3;) {
        yield params;
        params.day.setUTCDate(params.day.getUTCDate() + 1);
      }
    }

    await reader.warm(report, days());
    expect(await reader.getMany(report, [1, 2, 3].map(january), { wait: 0 })).toEqual([1, 2, 3]);
    expect(await reader.invalidateMany(report, days())).toMatchObject({ removed: 3 });
  });

  test('set stores its params and value as they were at the call', async ({ cache }) => {
    const reader = await cache.open();
    const [params, value] = [january(1), { total: 1 }];

    const setting = reader.set(report, params, value);
    params.day.setUTCDate(2);
    value.total = 2;
    await setting;

    expect(await reader.get(report, january(1), { wait: 0 })).toEqual({ total: 1 });
  });

  test('a local copy answers only the key that the parsed params spell', async ({ cache }) => {
    const tenant = new AsyncLocalStorage();
    const params = z.object({ tenant: z.string().default(() => tenant.getStore()) });
    const doc = defineKey('doc:{tenant}', { ...timing, local: true, params });
    const reader = await cache.open(defineHandler(doc, { load: (parsed) => parsed.tenant }));

    for (const name of [...Array(20).fill('north'), 'south']) {
      expect(await tenant.run(name, () => reader.get(doc, { tenant: undefined }))).toBe(name);
    }
  });

  test('only the value of a local key is frozen, and its Dates are not shared', async ({ cache }) => {
    const [kept, plain] = [defineKey('kept', { ...timing, local: true }), defineKey('plain', timing)];
    const row = { cast: [{ name: 'a' }], at: new Date(1) };
    const reader = await cache.open();
    for (const key of [kept, plain]) await reader.set(key, undefined, row);

    await eventually(async () => expect((await reader.get(kept)).cast[0]).toSatisfy(Object.isFrozen));
    (await reader.get(kept)).at.setTime(2);
    (await reader.get(plain)).cast[0].name = 'b';

    expect([await reader.get(kept), await reader.get(plain)]).toEqual([row, row]);
  });

  test('an invalidation reaches the key under any params schema', async ({ cache }) => {
    const define = (id) => defineKey('user:{id}', { ...timing, params: z.object({ id }) });
    const [plain, trimmed] = [define(z.string()), define(z.string().transform((text) => text.trim()))];
    const reader = await cache.open();

    await reader.set(trimmed, one, 'old');
    await reader.invalidate(plain, one);

    expect(await reader.getEntry(trimmed, one, { wait: 0 })).toMatchObject({ status: 'miss' });
  });

  test.for([
    ['invalidate', (reader, key) => reader.invalidate(key, one)],
    ['invalidateTag', (reader) => reader.invalidateTag('rows')],
    ['invalidateAll', (reader, key) => reader.invalidateAll(key)],
  ])('a failure that began before %s counts for nothing', async ([, invalidate], { cache }) => {
    const row = defineKey('row:{id}', { ...timing, tags: () => ['rows'] });
    const { handler, loads } = heldHandler(row, { backoff: { min: '1m' } });
    const reader = await cache.open(handler);
    const earlier = reader.get(row, one).catch(() => {});
    const overtaken = await loads.next();

    await invalidate(reader, row);
    const later = reader.get(row, one);
    overtaken.reject(new Error('bad row'));
    void loads.next().then(({ resolve }) => resolve('repaired'));

    expect(await later).toBe('repaired');
    await earlier;
  });

  const offer = (value) => defineKey('offer:{id}', { ...timing, value });
  const before = offer(z.object({ cents: z.number() }));
  const after = offer(z.object({ cents: z.number(), images: z.array(z.string()) }));

  test('a value that the new schema could not have produced is loaded again, once for both', async ({
    cache,
  }) => {
    let loads = 0;
    const reader = await cache.open(defineHandler(after, { load: () => ({ cents: ++loads, images: [] }) }));
    await reader.set(before, one, { cents: 500 });

    for (const key of [after, before, after]) expect(await reader.get(key, one)).toMatchObject({ cents: 1 });
  });

  test('where no handler can produce it, the read says so', async ({ cache }) => {
    const reader = await cache.open(defineHandler(before, { load: () => ({ cents: 500 }) }));

    expect(await failureOf(reader.get(after, one))).toMatchObject(coded('SCHEMA_MISMATCH', 'images'));
  });

  test("a load sees neither its reader's async context nor another load's", async ({ cache }) => {
    const transaction = new AsyncLocalStorage();
    const balance = defineKey('balance:{id}', timing);
    function load({ id }) {
      const found = transaction.getStore() ?? 'none';
      transaction.enterWith(`load ${id}`);
      return found;
    }
    const reader = await transaction.run('start-up', () => cache.open(defineHandler(balance, { load })));

    const found = ids(3).map((params) => transaction.run(params.id, () => reader.get(balance, params)));

    expect(await Promise.all(found)).toEqual(['none', 'none', 'none']);
  });
});
