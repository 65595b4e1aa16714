import { defineHandler, type LoadItem } from 'forewarm/worker';
import { expect } from 'vitest';
import { batching, item } from '../support/batching.js';
import { coded } from '../support/failure.js';
import { ids } from '../support/ids.js';
import { cachedIds, contract } from './contract.js';

const mixed = ({ params: { id }, resolve, reject }: LoadItem<typeof item>) => {
  if (id === '0') resolve('good');
  if (id === '1') reject(new Error('bad row'));
  if (id === '2') resolve(2 as never);
};
const MIXED = [
  { status: 'fresh', value: 'good' },
  { error: coded('LOAD_FAILED', 'bad row') },
  { error: coded('INVALID_VALUE') },
  { status: 'absent' },
];

contract((test) => {
  test('keys that miss together share calls, up to batchSize', async ({ cache }) => {
    const { handler, sizes } = batching(undefined, 20);
    const reader = await cache.open(handler);

    await Promise.all([reader.getMany(item, ids(29)), reader.get(item, { id: 'one more' })]);

    expect(sizes).toEqual([20, 10]);
  });

  test('a bad item fails alone, and one left alone is absent', async ({ cache }) => {
    const { handler, sizes } = batching(mixed);
    const reader = await cache.open(handler);

    expect(await reader.getEntries(item, ids(4))).toMatchObject(MIXED);
    expect(sizes[0]).toBe(4);
  });

  test.for<[string, () => unknown, string]>([
    ['throws', () => Promise.reject(new Error('no database')), 'no database'],
    ['returns its rows', () => ['row'], 'item.resolve'],
  ])('a loadMany that %s stores nothing as absent', async ([, loadMany, message], { cache }) => {
    const reader = await cache.open(defineHandler(item, { loadMany: loadMany as () => void }));

    const error = coded('LOAD_FAILED', message);
    expect(await reader.getEntries(item, ids(2))).toMatchObject([{ error }, { error }]);
    expect(await cachedIds(reader, item, ids(2))).toEqual([]);
  });

  test.for([
    { size: 31, bad: ['15'] },
    { size: 100, bad: ['0'] },
    { size: 100, bad: ['99'] },
    { size: 100, bad: ['0', '1', '2', '3', '4', '5', '6', '7'] },
    { size: 64, bad: ['1', '40', '41'] },
  ])('of $size keys, $bad make loadMany throw, and fail alone', async ({ size, bad }, { cache }) => {
    let calls = 0;
    const reader = await cache.open(
      defineHandler(item, {
        backoff: { min: '1m' },
        loadMany(items) {
          calls++;
          if (items.some(({ params }) => bad.includes(params.id))) throw new Error('out of range');
          for (const { resolve } of items) resolve('good');
        },
      }),
    );

    const entries = await reader.getEntries(item, ids(size));

    expect(ids(size).filter((_, index) => entries[index]?.status !== 'fresh')).toEqual(
      bad.map((id) => ({ id })),
    );
    expect(calls).toBeLessThanOrEqual(bad.length * (2 * Math.log2(size) + 3));
  });

  test('a loadMany that throws for every key is not called for each of them', async ({ cache }) => {
    let calls = 0;
    const loadMany = () => Promise.reject(new Error(`no database, call ${++calls}`));
    const reader = await cache.open(defineHandler(item, { loadMany, backoff: { min: '1m' } }));

    const entries = await reader.getEntries(item, ids(100));

    expect(entries).toMatchObject(ids(100).map(() => ({ error: coded('LOAD_FAILED', 'no database') })));
    expect(calls).toBeLessThanOrEqual(2 * Math.log2(100) + 3);
  });
});
