import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect, vi } from 'vitest';
import { definitionOf } from '../../src/keys/key.js';
import { TopKCounter } from '../../src/observability/top-k-counter.js';
import { Traffic, TrafficMeter } from '../../src/reader/hit/traffic.js';
import { entryNames, headerOf } from '../support/entries.js';
import { eventually } from '../support/eventually.js';
import { test } from '../support/fixture.js';
import { untilLocal } from '../support/holders.js';
import { seeded } from '../support/seeded.js';
import { openStores } from '../support/stores.js';

const film = defineKey('film:{id}', { ttl: '10m', wait: '20s', local: '1m' });
const definition = definitionOf(film);
const { slug } = definition;

test('reads add up across readers, local hits included, and misses are ranked apart', async ({ rig }) => {
  const { topKeys } = openStores(rig);
  for (const own of ['a', 'b', 'c']) {
    // Without a listener, local hits take their quickest path.
    const reader = rig.reader({ onEvent: undefined });
    await reader.set(film, { id: 'first' }, 'first');
    await untilLocal(reader, () => reader.get(film, { id: 'first' }));
    for (const [id, reads] of [
      ['shared', 200],
      [own, 300],
    ] as const) {
      await reader.set(film, { id }, id);
      for (let read = 0; read < reads; read++) await reader.get(film, { id });
    }
    for (const id of ['unknown', 'unknown', `unknown-${own}`])
      await reader.getEntry(film, { id }, { wait: 0 });
  }

  await eventually(async () => {
    const [reads] = await topKeys.top(slug, 'reads', { limit: 1 });
    expect(reads?.name).toBe('film:shared');
    expect(reads?.count).toBeGreaterThan(400);
    expect(reads?.count).toBeLessThan(601);
    const misses = (await topKeys.top(slug, 'misses', { limit: 10 })).map(({ name }) => name);
    expect(misses[0]).toBe('film:unknown');
    expect(misses.slice(1).sort()).toEqual(['film:unknown-a', 'film:unknown-b', 'film:unknown-c']);
  });
});

test("closing a reader sends its counts, and a hot key's entry has its load and queue time", async ({
  rig,
}) => {
  await rig.worker([
    defineHandler(film, { load: () => new Promise((resolve) => setTimeout(resolve, 20, 1)) }),
  ]);
  const reader = rig.reader();
  await reader.get(film, { id: 'a' });
  await reader.close();

  expect(await openStores(rig).topKeys.top(slug, 'reads', { limit: 9 })).toMatchObject([{ name: 'film:a' }]);
  const load = await rig.events.next((event) => event.type === 'load');
  const [entry = ''] = await entryNames(rig);
  expect(await headerOf(rig, entry)).toMatchObject({
    loadMs: Math.round(load.loadMs),
    queueMs: Math.round(load.queueMs),
  });
});

test('a tally stays bounded under very many distinct keys, and keeps the frequent one', () => {
  const tally = new TopKCounter();
  let largest = 0;
  for (let index = 0; index < 200_000; index++) {
    tally.add(index % 1000 === 0 ? 'hot' : `cold${index}`, {}, 1);
    largest = Math.max(largest, tally.size);
  }
  expect(largest).toBeLessThanOrEqual(4096);
  expect(tally.takeTop(1)).toMatchObject([{ name: 'hot', count: 200 }]);
});

test('sampling is unbiased, even for a loop whose length divides the stride', async ({ rig }) => {
  const { topKeys, statistics, reporter } = openStores(rig);
  const random = vi.spyOn(Math, 'random').mockImplementation(seeded(1927));
  rig.onClose(() => random.mockRestore());
  const meter = new TrafficMeter(topKeys, statistics, reporter);
  const traffic = new Traffic(definition, meter);
  const loop = ['a', 'a', 'b', 'c'].map((id) => ({ name: id, params: { id } }));
  for (let second = 0; second < 4; second++) {
    for (let round = 0; round < 64_000; round++) for (const subject of loop) traffic.read(subject);
    traffic.recalibrate();
  }
  const counts = traffic.counters.reads.takeTop(9);
  await meter.close();

  expect(counts).toHaveLength(3);
  for (const { name, count } of counts) expect(count / (name === 'a' ? 512_000 : 256_000)).toBeCloseTo(1, 1);
});

test('a miss is counted together with its read, so that a hit ratio is never too low', async ({ rig }) => {
  const reader = rig.reader();
  const counts = async () =>
    (await reader.metrics()).match(/^forewarm_(reads|misses)_total.* [1-9]\d*$/gm) ?? [];
  const read = reader.get(film, { id: 'slow' });
  await rig.events.next(({ type }) => type === 'ask');
  expect(await counts()).toEqual([]);

  await rig.worker([defineHandler(film, { load: () => 1 })]);
  await read;
  expect(await counts()).toHaveLength(2);
});
