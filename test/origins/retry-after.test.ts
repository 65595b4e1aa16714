import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';
import type { Rig } from '../support/rig.js';

const item = defineKey('item:{id}', { ttl: '10m', wait: '25s' });
const PAUSED = coded('WAIT_TIMEOUT', /can come in time: .* is paused for another/);

const untilDeferred = (rig: Rig) =>
  rig.events.next((event) => event.type === 'load' && event.outcome === 'deferred');

test.concurrent.for([
  ['a duration', () => '600ms' as const],
  ['a Date', () => new Date(Date.now() + 600)],
] as const)('%s pauses every worker, and then the key loads', async ([, when], { rig }) => {
  const starts: number[] = [];
  const handler = defineHandler(item, {
    load({ id }, ctx) {
      if (starts.push(Date.now()) === 1) throw ctx.retryAfter(when());
      return id;
    },
  });
  await Promise.all([1, 2, 3].map(() => rig.worker([handler])));
  const reader = rig.reader();
  const first = reader.get(item, { id: 'first' });
  await untilDeferred(rig);

  expect(await reader.getMany(item, ids(3))).toEqual(['0', '1', '2']);
  expect(await first).toBe('first');
  const [refusedAt = 0, ...later] = starts;
  expect(later).toHaveLength(4);
  expect(Math.min(...later) - refusedAt).toBeGreaterThanOrEqual(599);
});

test.concurrent('from loadMany it keeps what was resolved, and fails the reads that cannot outwait it', async ({
  rig,
}) => {
  await rig.worker([
    defineHandler(item, {
      loadMany(items, ctx) {
        items.find(({ params }) => params.id === '0')?.resolve('kept');
        throw ctx.retryAfter('10m');
      },
    }),
  ]);

  expect(await rig.reader().getEntries(item, ids(2))).toMatchObject([{ value: 'kept' }, { error: PAUSED }]);
});

test.concurrent('it pauses the origin even if loadMany had settled every item', async ({ rig }) => {
  await rig.worker([
    defineHandler(item, {
      loadMany(items, ctx) {
        for (const { resolve } of items) resolve('the last of the quota');
        throw ctx.retryAfter('10m');
      },
    }),
  ]);
  const reader = rig.reader();

  expect(await reader.get(item, { id: '1' })).toBe('the last of the quota');
  expect(await failureOf(reader.get(item, { id: '2' }))).toMatchObject(PAUSED);
});
