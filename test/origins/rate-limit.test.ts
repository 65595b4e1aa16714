import { defineKey, defineOrigin, type ForewarmEvent } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { test } from '../support/fixture.js';
import { ids } from '../support/ids.js';

function limitedTo(max: number) {
  const origin = defineOrigin('api', { rateLimit: { max, per: '1s' } });
  const key = defineKey('item:{id}', { ttl: '10m', wait: '2m', origin });
  const starts: number[] = [];
  const handler = defineHandler(key, { load: () => starts.push(performance.now()) });
  /** The shortest time in which the origin saw one call more than `max`. */
  const tightestSpan = () =>
    Math.min(...starts.slice(max).map((at, index) => at - (starts[index] as number)));
  return { key, handler, starts, tightestSpan };
}

test('no sliding window holds more calls than the limit, across four workers', { timeout: 120_000 }, async ({
  rig,
}) => {
  const { key, handler, starts, tightestSpan } = limitedTo(500);
  await Promise.all([1, 2, 3, 4].map(() => rig.worker([handler])));

  await Promise.all([0, 500, 1000, 1500].map((from) => rig.reader().getMany(key, ids(500, from))));

  expect(starts).toHaveLength(2000);
  expect(tightestSpan()).toBeGreaterThanOrEqual(1000);
});

test('a call that begins later than it was booked holds the next one back', async ({ rig }) => {
  const { key, handler, starts, tightestSpan } = limitedTo(1);
  const stallFirstCall = ({ type }: ForewarmEvent) => {
    if (type === 'load-started' && starts.length === 0)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
  };
  await rig.worker([handler], { onEvent: stallFirstCall });

  await rig.reader().getMany(key, ids(2));

  expect(starts).toHaveLength(2);
  expect(tightestSpan()).toBeGreaterThanOrEqual(1000);
});
