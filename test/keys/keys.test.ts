import { defineKey } from 'forewarm';
import { defineHandler, defineWorker } from 'forewarm/worker';
import { describe, expect, vi } from 'vitest';
import { z } from 'zod';
import { freePort } from '../../scripts/redis-server.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';

const timing = { ttl: '10m', wait: '20s' } as const;
const search = defineKey('search:{a}:{b}', {
  ...timing,
  params: z.looseObject({ a: z.unknown(), b: z.unknown().default('b') }),
});

describe('params', () => {
  test.for([
    ['another order', { a: 1, b: 2, x: { p: 1, q: 2 }, y: 3 }, { y: 3, x: { q: 2, p: 1 }, b: 2, a: 1 }],
    ['equal Dates', { a: new Date(5), x: new Date(6) }, { a: new Date(5), x: new Date(6) }],
    ['equal BigInts', { a: 2n ** 70n, x: 1n }, { a: 2n ** 70n, x: 1n }],
    ['an undefined field and none', { a: 1, x: undefined }, { a: 1 }],
    ['a default and the same spelt out', { a: 1 }, { a: 1, b: 'b' }],
  ] as const)('with %s give one entry', async ([, one, other], { rig }) => {
    const load = vi.fn(() => 'value');
    await rig.worker([defineHandler(search, { load })]);
    const reader = rig.reader();

    await reader.get(search, one);

    expect(await reader.getEntry(search, other)).toMatchObject({ waited: false });
    expect(load).toHaveBeenCalledOnce();
  });

  test('that differ give an entry each, and reach the handler unchanged', async ({ rig }) => {
    const date = new Date(0);
    const values = [
      1,
      '1',
      1n,
      '1n',
      "'1",
      true,
      'true',
      null,
      'null',
      '',
      "'",
      date,
      date.toISOString(),
      'A',
      'a',
      '%41',
      '}{',
      '*',
    ];
    const list = [
      ...values.flatMap((value) => [
        { a: value, b: 'b' },
        { a: 'a', b: 'b', x: value },
      ]),
      { a: 'p:q', b: 'r' },
      { a: 'p', b: 'q:r' },
      { a: 'a', b: 'b', x: [1, 2] },
      { a: 'a', b: 'b', x: [2, 1] },
    ];
    await rig.worker([defineHandler(search, { load: (params) => params })]);

    expect(await rig.reader().getMany(search, list)).toStrictEqual(list);
  });

  const film = defineKey('film:{id}', timing);
  const seat = defineKey('seat:{id}', { ...timing, params: z.object({ id: z.number().int() }) });

  test.for([
    ['none at all', film, undefined, 'id'],
    ['a missing field', film, {}, 'id'],
    ['null', film, null, 'object'],
    ['a bare value', film, '42', 'object'],
    ['a number for a string', film, { id: 42 }, 'id'],
    ['a field that the key would ignore', film, { id: '1', page: '2' }, 'page'],
    ['a field that the schema refuses', seat, { id: 1.5 }, 'id'],
    ['an invalid Date', search, { a: new Date(Number.NaN) }, 'a:'],
    ['an object in the pattern', search, { a: {} }, 'a:'],
    ['a function among the hashed fields', search, { a: 1, x: { f() {} } }, 'x.f'],
    ['a key past 4 KB', film, { id: 'é'.repeat(2100) }, '4 KB'],
    ['hashed fields past 64 KB', search, { a: 1, x: 'x'.repeat(70_000) }, '64 KB'],
    ['hashed fields past 64 KB only in bytes', search, { a: 1, x: '映'.repeat(30_000) }, '64 KB'],
  ] as const)('with %s are refused without Redis', async ([, key, params, named], { rig }) => {
    const reader = rig.reader({ redis: `redis://127.0.0.1:${await freePort()}` });

    expect(await failureOf(reader.get(key, params as never))).toMatchObject(coded('INVALID_PARAMS', named));
  });
});

describe('definitions', () => {
  test('that can spell the same key never share an entry', async ({ rig }) => {
    const reads = [
      [defineKey('user:me:posts', timing), {}],
      [defineKey('user:{id}:posts', timing), { id: 'me' }],
      [defineKey('user:{name}:posts', timing), { name: 'me' }],
      [defineKey('user:{rest}', timing), { rest: 'me:posts' }],
    ] as const;
    await rig.worker(reads.map(([key]) => defineHandler(key, { load: () => key.pattern })));
    const reader = rig.reader();

    for (const [key, params] of reads) expect(await reader.get(key, params)).toBe(key.pattern);
  });

  test('with two handlers stop start-up', async ({ rig }) => {
    const handlers = [1, 2].map((n) => defineHandler(defineKey('film:{id}', timing), { load: () => n }));
    const duplicate = coded('INVALID_CONFIG', 'two handlers for film:{id}');

    expect(await failureOf(rig.worker(handlers))).toMatchObject(duplicate);
    expect(await failureOf(() => defineWorker({ handlers }))).toMatchObject(duplicate);
  });
});
