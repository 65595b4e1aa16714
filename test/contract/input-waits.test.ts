import { defineKey, defineOrigin } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { coded, failureOf } from '../support/failure.js';
import { heldHandler } from '../support/held-handler.js';
import { ids } from '../support/ids.js';
import { contract } from './contract.js';

const origin = defineOrigin('db', { concurrency: 1 });
const key = (name: string) => defineKey(`${name}:{id}`, { ttl: '10m', wait: '20s', origin });
const [a, b] = [key('a'), key('b')];
const one = { id: '1' };

contract((test) => {
  test('a handler that aborts one read can go on to the next', async ({ cache }) => {
    const slow = defineKey('slow:{id}', { ttl: '10m', wait: '20s' });
    const { handler, loads } = heldHandler(slow);
    const impatience = new AbortController();
    const reader = await cache.open(
      handler,
      defineHandler(b, { load: () => 'second choice' }),
      defineHandler(a, {
        timeout: '3s',
        load: (params, ctx) =>
          ctx.get(slow, params, { signal: impatience.signal }).catch(() => ctx.get(b, params)),
      }),
    );

    const reading = reader.get(a, one);
    const load = await loads.next();
    impatience.abort();

    expect(await reading).toBe('second choice');
    load.resolve('late');
  });

  test('a cycle fails, and names its keys', async ({ cache }) => {
    const reader = await cache.open(
      defineHandler(a, { load: (params, ctx) => ctx.get(b, params) }),
      defineHandler(b, { load: (params, ctx) => ctx.get(a, params) }),
    );

    expect(await failureOf(reader.get(a, one))).toMatchObject(coded('LOAD_FAILED', /a:1 -> b:1|b:1 -> a:1/));
  });

  test("the inputs of a batch's items share a batch", async ({ cache }) => {
    const sizes: number[] = [];
    const reader = await cache.open(
      defineHandler(b, { loadMany: (items) => void sizes.push(items.length) }),
      defineHandler(a, {
        loadMany: async (items) => void (await Promise.all(items.map((item) => item.get(b, item.params)))),
      }),
    );

    await reader.getMany(a, ids(20));

    expect(sizes).toEqual([20]);
  });

  test.for(['directly', 'through another key'])(
    'an item may need another of its batch, %s',
    async (how, { cache }) => {
      const reader = await cache.open(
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
      );

      expect(await reader.getMany(a, ids(4))).toEqual(['0123', '123', '23', '3']);
    },
  );

  test('a cycle within one batch fails, and spares the other items', async ({ cache }) => {
    const needs: Record<string, string | undefined> = { 0: '1', 1: '0' };
    const reader = await cache.open(
      defineHandler(a, {
        async loadMany(items) {
          const settle = async ({ params, get, resolve, reject }: (typeof items)[number]) => {
            const id = needs[params.id];
            await (id === undefined ? resolve('free') : get(a, { id }).then(resolve, reject));
          };
          await Promise.all(items.map(settle));
        },
      }),
    );

    const failed = { error: coded('LOAD_FAILED', 'made from each other') };
    expect(await reader.getEntries(a, ids(3))).toMatchObject([failed, failed, { value: 'free' }]);
  });

  test('a recursion without end stops at the limit', async ({ cache }) => {
    let loads = 0;
    const reader = await cache.open(
      defineHandler(a, { load: (_params, ctx) => ctx.get(a, { id: `deep${++loads}` }) }),
    );

    expect(await failureOf(reader.get(a, one))).toMatchObject(coded('LOAD_FAILED', 'limit of 32 levels'));
    expect(loads).toBe(33);
  });

  test('too many inputs fail the load before they are read, even if the handler catches that', async ({
    cache,
  }) => {
    const reader = await cache.open(
      defineHandler(a, { load: (_params, ctx) => ctx.getMany(b, ids(10_000)).catch(() => 'caught') }),
    );

    expect(await failureOf(reader.get(a, one))).toMatchObject(coded('INVALID_VALUE', 'limit of 10000'));
  });
});
