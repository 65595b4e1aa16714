import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { coded, failureOf } from '../support/failure.js';
import { gate } from '../support/gate.js';
import { ids } from '../support/ids.js';
import { contract } from './contract.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '25s' });
const echo = defineHandler(item, { load: ({ id }) => id });

async function* streamed<T>(items: T[]) {
  yield* items;
}

contract((test) => {
  test.for([
    ['an array', ids(6)],
    ['an async iterable', { [Symbol.asyncIterator]: () => streamed(ids(6)) }],
  ] as const)('counts and reports each key of %s', async ([, source], { cache }) => {
    const seen: string[] = [];
    const handler = defineHandler(item, {
      loadMany(items) {
        for (const { params, reason, resolve, reject } of items) {
          seen.push(`${reason} ${params.id}`);
          if (params.id === '1') reject(new Error('bad row'));
          else if (params.id !== '2') resolve(params.id);
        }
      },
      backoff: { min: '1m' },
    });
    const reader = await cache.open(handler);
    await reader.set(item, { id: '0' }, 'fresh');
    const failures: unknown[] = [];
    const progress: unknown[] = [];

    const counts = await reader.warm(item, source, {
      onFailure: (error, index) => failures.push([index, error]),
      onProgress: (sofar) => progress.push(sofar),
    });

    expect(counts).toEqual({ loaded: 3, fresh: 1, absent: 1, failed: 1 });
    expect(progress.at(-1)).toEqual(counts);
    expect(failures).toMatchObject([[1, coded('LOAD_FAILED', 'bad row')]]);
    expect(seen.sort()).toEqual(['warm 1', 'warm 2', 'warm 3', 'warm 4', 'warm 5']);
    expect(await reader.get(item, { id: '5' }, { wait: 0 })).toBe('5');
  });

  test('counts bad params as failed, and refuses a bad source or option', async ({ cache }) => {
    const reader = await cache.open(echo);

    expect(await reader.warm(item, [{} as never, { id: '1' }])).toEqual({
      loaded: 1,
      fresh: 0,
      absent: 0,
      failed: 1,
    });
    expect(await failureOf(reader.warm(item, 'ids' as never))).toMatchObject(coded('INVALID_PARAMS'));
    expect(await failureOf(reader.warm(item, [], { size: 1 } as never))).toMatchObject(
      coded('INVALID_CONFIG'),
    );
  });

  test('rejects on an abort while its source is silent, and then ends the source', async ({ cache }) => {
    const reader = await cache.open(echo);
    const [silent, resumed, ended] = [gate(), gate(), gate()];
    async function* source() {
      try {
        silent.open();
        await resumed.opened;
        for (;;) yield { id: '1' };
      } finally {
        ended.open();
      }
    }
    const controller = new AbortController();
    const warming = reader.warm(item, source(), { signal: controller.signal });
    await silent.opened;

    controller.abort(new Error('enough'));

    await expect(warming).rejects.toThrow('enough');
    resumed.open();
    await ended.opened;
  });

  test('rejects with CLOSED when its reader closes', async ({ cache }) => {
    const begun = gate();
    const hanging = defineHandler(item, { load: () => new Promise(() => begun.open()) });
    const reader = await cache.open(hanging);
    const failure = failureOf(reader.warm(item, ids(3)));
    await begun.opened;

    await reader.close();

    expect(await failure).toMatchObject(coded('CLOSED'));
  });
});
