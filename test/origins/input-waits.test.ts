import { defineKey, defineOrigin, type Key } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { ids } from '../support/ids.js';

const origin = defineOrigin('db', { concurrency: 1 });
const key = (name: string) => defineKey(`${name}:{id}`, { ttl: '10m', wait: '20s', origin });
const [a, b] = [key('a'), key('b')];
const one = { id: '1' };

test('with one slot, handlers wait for inputs without deadlock, and never call the origin together', async ({
  rig,
}) => {
  let [calls, most] = [0, 0];
  async function query<T>(result: T): Promise<T> {
    most = Math.max(most, ++calls);
    await new Promise(setImmediate);
    calls--;
    return result;
  }
  await rig.worker([
    defineHandler(b, { load: ({ id }) => query(id) }),
    defineHandler(a, {
      load: async ({ id }, ctx) =>
        query(await Promise.all([ctx.get(b, { id }), ctx.get(b, { id: `${id}+` })])),
    }),
  ]);

  expect(await rig.reader().getMany(a, ids(8))).toEqual(ids(8).map(({ id }) => [id, `${id}+`]));
  expect(most).toBe(1);
});

test("the inputs of a batch's items share a batch", async ({ rig }) => {
  const sizes: number[] = [];
  await rig.worker([
    defineHandler(b, { loadMany: (items) => void sizes.push(items.length) }),
    defineHandler(a, {
      loadMany: async (items) => void (await Promise.all(items.map((item) => item.get(b, item.params)))),
    }),
  ]);

  await rig.reader().getMany(a, ids(20));

  expect(sizes).toEqual([20]);
});

test.for(['directly', 'through another key'])(
  'an item may need another of its batch, %s',
  async (how, { rig }) => {
    await rig.worker([
      defineHandler(b, { load: (params, ctx) => ctx.get(a, params) }),
      defineHandler(a, {
        async loadMany(items) {
          for (const item of items) {
            const { id } = item.params;
            const next =
              id === '3' ? '' : await item.get(how === 'directly' ? a : b, { id: `${Number(id) + 1}` });
            item.resolve(`${id}${next}`);
          }
        },
      }),
    ]);

    expect(await rig.reader().getMany(a, ids(4))).toEqual(['0123', '123', '23', '3']);
  },
);

test('a cycle that two workers enter at once fails, and names its keys', async ({ rig }) => {
  const [c, d] = ['c', 'd'].map((name) => defineKey(`${name}:{id}`, { ttl: '10m', wait: '20s' })) as [
    Key,
    Key,
  ];
  const begun = new Map([c, d].map((each) => [each, gate()]));
  for (const [own, other] of [
    [c, d],
    [d, c],
  ] as const) {
    await rig.worker([
      defineHandler(own, {
        async load(params, ctx) {
          begun.get(own)?.open();
          await begun.get(other)?.opened;
          return ctx.get(other, params);
        },
      }),
    ]);
  }
  const reader = rig.reader();

  const failures = await Promise.all([c, d].map((each) => failureOf(reader.get(each, one))));

  expect(failures).toMatchObject(Array(2).fill(coded('LOAD_FAILED', /c:1 -> d:1 -> c:1|d:1 -> c:1 -> d:1/)));
});

test('a cycle within one batch fails, and spares the other items', async ({ rig }) => {
  const needs: Record<string, string | undefined> = { 0: '1', 1: '0' };
  await rig.worker([
    defineHandler(a, {
      async loadMany(items) {
        const settle = async ({ params, get, resolve, reject }: (typeof items)[number]) => {
          const id = needs[params.id];
          await (id === undefined ? resolve('free') : get(a, { id }).then(resolve, reject));
        };
        await Promise.all(items.map(settle));
      },
    }),
  ]);

  const failed = { error: coded('LOAD_FAILED', 'made from each other') };
  expect(await rig.reader().getEntries(a, ids(3))).toMatchObject([failed, failed, { value: 'free' }]);
});

test('a recursion without end stops at the limit', async ({ rig }) => {
  let loads = 0;
  await rig.worker([defineHandler(a, { load: (_params, ctx) => ctx.get(a, { id: `deep${++loads}` }) })]);

  expect(await failureOf(rig.reader().get(a, one))).toMatchObject(coded('LOAD_FAILED', 'limit of 32 levels'));
  expect(loads).toBe(33);
});

test('too many inputs fail the load before they are read, even if the handler catches that', async ({
  rig,
}) => {
  await rig.worker([
    defineHandler(a, { load: (_params, ctx) => ctx.getMany(b, ids(10_000)).catch(() => 'caught') }),
  ]);

  expect(await failureOf(rig.reader().get(a, one))).toMatchObject(coded('INVALID_VALUE', 'limit of 10000'));
});
