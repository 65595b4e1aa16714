import { defineKey, defineOrigin } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { range } from '../../bench/harness/plans.js';
import { ageEntry, MINUTE } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { workerProcess } from '../support/processes.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';
import { scrape } from './scrape.js';

const key = defineKey('product:{id}', { ttl: '1h', wait: '20s', origin: defineOrigin('catalog', {}) });
const chair = { id: 'chair' };

test('reads and loads agree with the origin, and no label holds a key', async ({ rig }) => {
  let calls = 0;
  const load = ({ id }: { id: string }): string | undefined => {
    calls++;
    if (id === 'broken') throw new Error('no');
    return id === 'gone' ? undefined : id;
  };
  const worker = await rig.worker([defineHandler(key, { load, backoff: { min: '1m', max: '1m' } })]);
  const reader = rig.reader();
  for (const id of ['chair', 'chair', 'chair', 'gone']) await reader.get(key, { id });
  await failureOf(reader.get(key, { id: 'broken' }));
  await reader.getEntry(key, { id: 'table' }, { wait: 0 });
  await reader.refresh(key, chair);
  for (const _ of range(5)) await rig.events.next(({ type }) => type === 'load');

  const { sum, text } = await scrape(reader, worker);
  expect(text).not.toMatch(/chair|table|broken|gone/);
  const results = ['fresh', 'absent', 'error', 'miss', 'stale'];
  expect(results.map((result) => sum('reads_total', { result }))).toEqual([3, 1, 1, 1, 0]);
  expect(sum('misses_total', { pattern: 'product:{id}', key_version: '1' })).toBe(4);
  expect(sum('wait_seconds_count')).toBe(3);
  expect(sum('served_age_seconds_bucket', { le: '60' })).toBe(4);
  expect(sum('asks_total')).toBe(rig.events.all.filter(({ type }) => type === 'ask').length);
  expect(sum('asks_total', { reason: 'manual' })).toBe(1);
  expect(['stored', 'absent', 'failed'].map((outcome) => sum('loads_total', { outcome }))).toEqual([3, 1, 1]);
  expect(sum('loads_total', { reason: 'manual' })).toBe(1);
  for (const name of ['loads_total', 'load_seconds_count', 'queue_seconds_count'])
    expect(sum(name)).toBe(calls);
});

test('times are in seconds, and a stale read is counted as one', async ({ rig }) => {
  const lenient = defineKey('lenient', { ttl: '10m', stale: '1h', wait: '20s' });
  const { handler, loads } = heldHandler(lenient);
  const worker = await rig.worker([handler]);
  const reader = rig.reader();
  const begunAt = performance.now();
  const read = reader.get(lenient);
  const load = await loads.next();
  setTimeout(load.resolve, 100, 'a value');
  await read;
  const { sum } = await scrape(reader, worker);
  for (const name of ['load_seconds', 'wait_seconds']) {
    expect(sum(`${name}_sum`)).toBeGreaterThan(0.09);
    expect(sum(`${name}_sum`)).toBeLessThan((performance.now() - begunAt) / 1000);
    expect([sum(`${name}_bucket`, { le: '0.05' }), sum(`${name}_bucket`, { le: '30' })]).toEqual([0, 1]);
  }
  await worker.stop();
  await ageEntry(rig, 10 * MINUTE);
  expect((await reader.getEntry(lenient)).status).toBe('stale');
  expect((await scrape(reader)).sum('reads_total', { result: 'stale' })).toBe(1);
});

test('local hits are counted exactly, and their ages by estimate', async ({ rig }) => {
  const local = defineKey('local:{id}', { ttl: '1h', local: '1m' });
  await rig.worker([defineHandler(local, { load: ({ id }) => (id === 'gone' ? undefined : id) })]);
  // Without a listener, or hits would not take the short path.
  const reader = rig.reader({ onEvent: undefined });
  for (const _ of range(50_000)) for (const id of ['chair', 'gone']) await reader.get(local, { id });
  const { sum } = await scrape(reader);
  expect(['fresh', 'absent'].map((result) => sum('reads_total', { result }))).toEqual([50_000, 50_000]);
  expect(sum('misses_total')).toBe(2);
  expect((sum('served_age_seconds_count') ?? 0) / 100_000).toBeCloseTo(1, 1);
});

test('a batch is one origin call and many loads', async ({ rig }) => {
  let calls = 0;
  const worker = await rig.worker([defineHandler(key, { loadMany: () => void calls++ })]);
  await rig.reader().getMany(
    key,
    range(30).map((id) => ({ id: String(id) })),
  );
  await eventually(async () => expect((await scrape(worker)).sum('loads_total')).toBe(30));
  expect(calls).toBeLessThan(30);
  expect((await scrape(worker)).sum('load_seconds_count')).toBe(calls);
});

test('a running job, a skipped key and a discarded write show', async ({ rig }) => {
  const { handler, loads } = heldHandler(key);
  const worker = await rig.worker([handler]);
  const reader = rig.reader();
  const read = reader.get(key, chair);
  const load = await loads.next();
  expect((await scrape(worker)).sum('active_jobs', { origin: 'catalog' })).toBe(1);
  await reader.getEntry(key, chair, { wait: 0 });
  await rig.events.next(({ type }) => type === 'skip');
  await reader.set(key, chair, 'new');
  load.resolve('old');
  await Promise.all([read, rig.events.next(({ type }) => type === 'load')]);
  const { sum } = await scrape(worker);
  expect(sum('skips_total', { cause: 'busy' })).toBe(1);
  expect(sum('discarded_writes_total', { cause: 'invalidated' })).toBe(1);
  expect(sum('discarded_writes_total', { cause: 'lease_lost' })).toBe(0);
});

test('a paused queue shows its backlog and its oldest job', async ({ rig }) => {
  const worker = await rig.worker([defineHandler(key, { load: () => 'a value' })]);
  const queue = onlyQueue(worker);
  const gauges = async (): Promise<unknown[]> => {
    const { sum } = await scrape(worker);
    return [sum('queue_paused'), sum('backlog'), (sum('oldest_job_age_seconds') ?? 0) > 0.2];
  };
  await queue.pause();
  await rig.reader().getEntries(key, [chair, { id: 'table' }], { wait: 0 });
  await eventually(async () => expect(await gauges()).toEqual([1, 2, true]));
  await queue.resume();
  await untilUnfinished(queue, 0);
  await eventually(async () => expect(await gauges()).toEqual([0, 0, false]));
  expect((await scrape(worker)).sum('queue_seconds_sum')).toBeGreaterThan(0.4);
});

test.concurrent(`taking over a hung worker's lease is counted`, async ({ rig }) => {
  const hung = await workerProcess(rig, { key: ['hung', { ttl: '1h' }] });
  const same = defineKey('hung', { ttl: '1h', wait: '20s' });
  const read = rig.reader().get(same);
  await hung.loads.next();
  hung.child.pause();
  const worker = await rig.worker([defineHandler(same, { load: () => 'second' })]);
  expect(await read).toBe('second');
  expect((await scrape(worker)).sum('lease_takeovers_total')).toBe(1);
  await hung.child.kill();
});

test.concurrent('a scrape works while Redis is down, and counts the load that it cost', async ({ rig }) => {
  const proxy = await rig.proxy();
  const options = { redis: proxy.url };
  const { handler, loads } = heldHandler(key);
  const worker = await rig.worker([handler], options);
  const reader = rig.reader(options);
  await reader.getEntry(key, chair, { wait: 0 });
  const load = await loads.next();
  proxy.cut();
  load.resolve('a value');
  await failureOf(reader.get(key, chair));
  await rig.events.next((event) => event.type === 'error' && event.during === 'storing a result');

  const { sum } = await scrape(reader, worker);
  expect(sum('reads_total', { result: 'error' })).toBe(1);
  expect(sum('discarded_writes_total', { cause: 'lease_lost' })).toBe(1);
  expect([sum('worker_ready'), sum('backlog')]).toEqual([0, undefined]);
  proxy.restore();
  await eventually(async () => expect((await scrape(worker)).sum('worker_ready')).toBe(1));
  const read = rig.reader().get(key, chair);
  (await loads.next()).resolve('loaded again');
  await read;
  await eventually(async () => expect((await scrape(worker)).sum('loads_total')).toBe(2));
});
