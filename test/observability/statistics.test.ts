import { defineKey } from 'forewarm';
import { expect } from 'vitest';
import { definitionOf } from '../../src/keys/key.js';
import type { Slot } from '../../src/observability/statistics.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { readerProcess, workerProcess } from '../support/processes.js';
import { openStores } from '../support/stores.js';

const spec = ['product:{id}', { ttl: '1h', wait: '20s' }] as const;
const key = defineKey(...spec);

function totals(slots: Slot[], names: string[]): number[] {
  return names.map((name) => slots.reduce((total, slot) => total + (slot[name] ?? 0), 0));
}

test(`the fleet's counts add up across processes, whatever their clocks say`, async ({ rig }) => {
  const { statistics } = openStores(rig);
  const [worker, ...readers] = await Promise.all([
    workerProcess(rig, { key: spec }),
    readerProcess(rig, { key: spec }),
    readerProcess(rig, { key: spec, clockSkewMs: -3_600_000 }),
  ]);
  const names = ['reads', 'misses', 'waits', 'calls', 'loads', 'lateLoads'];
  // Each reader's counts arrive in flushes of their own, so none may be sent twice.
  for (const [index, reader] of readers.entries()) {
    const params = { id: String(index) };
    const read = reader.getEntry(params);
    await (await worker.loads.next()).resolve('a value');
    await read;
    for (const other of readers) await other.getEntry(params);
    const expected = [3, 1, 1, 1, 1, 1].map((count) => count * (index + 1));
    await eventually(async () => {
      expect(totals((await statistics.seconds()).slots, names)).toEqual(expected);
      expect(totals((await statistics.minutes(definitionOf(key).slug)).slots, names)).toEqual(expected);
    });
  }
  expect(await statistics.knownKeys()).toMatchObject([{ pattern: 'product:{id}', version: 1 }]);
});

test('a reader that closes at once still reports, into keys that expire', async ({ rig }) => {
  const reader = rig.reader();
  await reader.set(key, { id: '1' }, 'a value');
  await reader.get(key, { id: '1' });
  await reader.close();
  const { statistics, names } = openStores(rig);
  expect(totals((await statistics.seconds()).slots, ['reads'])).toEqual([1]);
  expect(await rig.redis.pttl(names.statistics('all'))).toBeGreaterThan(0);
});

test('reads that fail in an outage are no hits, and are reported once Redis is back', async ({ rig }) => {
  const proxy = await rig.proxy();
  const reader = rig.reader({ redis: proxy.url });
  await reader.set(key, { id: '1' }, 'a value');
  proxy.cut();
  await expect(reader.get(key, { id: '1' })).rejects.toMatchObject({ code: 'REDIS_UNAVAILABLE' });
  await rig.events.next((event) => event.type === 'error' && event.during === 'reporting statistics');
  const { statistics } = openStores(rig);
  const { now: restoredAt } = await statistics.seconds();
  proxy.restore();

  await eventually(async () => {
    const { slots } = await statistics.seconds();
    expect(slots).toMatchObject([{ reads: 1, misses: 1, errors: 1 }]);
    expect(slots[0]?.t).toBeLessThanOrEqual(restoredAt);
  });
});
