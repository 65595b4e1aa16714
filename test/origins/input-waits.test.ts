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
