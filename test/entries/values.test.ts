import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import type { Redis } from 'ioredis';
import { describe, expect, vi } from 'vitest';
import { entryNames } from '../support/entries.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import type { Rig } from '../support/rig.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '20s' });
const id = { id: 'a' };

async function serve(rig: Rig, value: unknown) {
  const load = vi.fn(() => value);
  await rig.worker([defineHandler(item, { load })]);
  return { load, reader: rig.reader() };
}

function nested(depth: number): unknown {
  return depth === 0 ? 'core' : [nested(depth - 1)];
}

describe('a supported value', () => {
  const shared = { seats: 2 };
  const values: Record<string, unknown> = {
    zero: 0,
    'negative zero': -0,
    false: false,
    'an empty string': '',
    'an empty array': [],
    'an empty object': {},
    NaN: Number.NaN,
    'the infinities': [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY],
    'large integers': [2 ** 32, 2 ** 53 - 1, -(2 ** 53)],
    'a Date': new Date('2031-05-06T07:08:09.123Z'),
    'the extreme Dates': [new Date(-8.64e15), new Date(-1), new Date(8.64e15)],
    'a small BigInt': 1n,
    'BigInts past 64 bits': [2n ** 64n, -(2n ** 200n) - 1n],
    'a Buffer': Buffer.from([0, 255, 10, 13]),
    'typed arrays': [
      new Uint8Array([1]),
      new Float32Array([0.5, 2, 3]).subarray(1),
      new Float16Array([0.5, 2, 3]).subarray(1),
      new BigInt64Array([-1n]),
    ],
    'an empty Buffer': Buffer.alloc(0),
    'a Map': new Map<unknown, unknown>([
      [1, 'number'],
      ['1', new Set([1n])],
    ]),
    'undefined and null fields': { a: undefined, b: null, c: [undefined, null] },
    'text outside ASCII': 'é 映画 🎬 \0',
    'half of a surrogate pair': ['🎬'.slice(0, 1), `${'x'.repeat(200)}🎬`.slice(0, -1)],
    'fields named like built-ins': { constructor: 1, toJSON: 2, length: 3 },
    'one object twice': [shared, shared],
    'nesting of 100': nested(100),
  };

  test.for(Object.entries(values))(
    '%s comes back the same from a miss and a hit',
    async ([, value], { rig }) => {
      const { load, reader } = await serve(rig, value);

      const miss = await reader.getEntry(item, id);
      const hit = await reader.getEntry(item, id);

      expect(miss).toMatchObject({ status: 'fresh', waited: true });
      expect(hit).toMatchObject({ status: 'fresh', waited: false });
      expect(miss.value).toStrictEqual(value);
      expect(hit.value).toStrictEqual(value);
      expect(load).toHaveBeenCalledOnce();
    },
  );

  test('is a copy of its own for each caller, on a miss and on a hit', async ({ rig }) => {
    const original = () => ({ list: [1], bytes: Buffer.from([1]) });
    const { reader } = await serve(rig, original());

    for (const _ of ['miss', 'hit']) {
      const [mine, theirs] = (await reader.getMany(item, [id, id])) as ReturnType<typeof original>[];
      mine?.list.push(2);
      mine?.bytes.fill(9);
      expect(theirs).toStrictEqual(original());
    }
  });
});

describe('an unsupported value', () => {
  class Money {}
  class Day extends Date {}
  const cycle: Record<string, unknown> = {};
  cycle.self = cycle;
  const values: Record<string, unknown> = {
    'a class instance': new Money(),
    'a subclass of Date': new Day(),
    'an array with a property': Object.assign([], { total: 1 }),
    'a function': () => {},
    'a symbol': Symbol('seat'),
    'a cycle': cycle,
    'a promise': Promise.resolve(),
    'a RegExp': /seat/,
    'an Error': new Error('seat'),
    'an ArrayBuffer': new ArrayBuffer(1),
    'an instance inside a Map': new Map([['a', new Money()]]),
    'an instance inside a Set': new Set([new Money()]),
  };

  test.for(Object.entries(values))('%s is refused with its path', async ([, price], { rig }) => {
    const { reader } = await serve(rig, { rows: [{}, { price }] });

    expect(await failureOf(reader.get(item, id))).toMatchObject(coded('INVALID_VALUE', 'rows[1].price'));
    expect(await entryNames(rig)).toEqual([]);
  });

  test.for([
    ['nesting past 100', () => nested(101), /100/],
    ['a value past 16 MB', () => Buffer.alloc(16 * 1024 * 1024 + 1), /16 Mi?B/],
  ] as const)('%s is refused with the limit named', async ([, make, limit], { rig }) => {
    const { reader } = await serve(rig, make());

    expect(await failureOf(reader.get(item, id))).toMatchObject(coded('INVALID_VALUE', limit));
  });
});

describe("something else under an entry's name", () => {
  const intruders: Record<string, (redis: Redis, name: string, entry: Buffer) => Promise<unknown>> = {
    text: (redis, name) => redis.set(name, '{"written":"by another library, at some length"}'),
    'an empty string': (redis, name) => redis.set(name, ''),
    'half a header': (redis, name, entry) => redis.set(name, entry.subarray(0, 5)),
    'a valid header before a cut value': (redis, name, entry) => redis.set(name, entry.subarray(0, -3)),
    'a valid first byte before noise': (redis, name, entry) => redis.set(name, entry.fill(0xff, 1)),
    'an unknown format': (redis, name, entry) => redis.set(name, entry.fill(0xfe, 0, 1)),
    'a hash': (redis, name) => redis.hset(name, 'a', 1),
    'a list': (redis, name) => redis.rpush(name, 'a'),
    'a stream': (redis, name) => redis.xadd(name, '*', 'a', 1),
  };

  describe.for(['alone', 'in a batch'])('read %s', (how) => {
    test.for(Object.entries(intruders))('%s is a miss that heals', async ([, intrude], { rig }) => {
      const { load, reader } = await serve(rig, { title: 'Metropolis' });
      await reader.get(item, id);
      const [name = ''] = await entryNames(rig);
      await reader.get(item, { id: 'neighbour' });
      const entry = (await rig.redis.getdelBuffer(name)) as Buffer;
      await intrude(rig.redis, name, entry);

      const [healed] = await reader.getEntries(item, how === 'alone' ? [id] : [id, { id: 'neighbour' }]);

      expect(healed).toMatchObject({ value: { title: 'Metropolis' }, waited: true });
      for (const params of [id, { id: 'neighbour' }]) {
        expect(await reader.getEntry(item, params)).toMatchObject({ status: 'fresh', waited: false });
      }
      expect(load).toHaveBeenCalledTimes(3);
      expect(await rig.redis.pttl(name)).toBeGreaterThan(0);
    });
  });
});
