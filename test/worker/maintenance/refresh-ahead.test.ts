import { defineKey, type ForewarmEvent } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { expect } from 'vitest';
import { definitionOf } from '../../../src/keys/key.js';
import { ageEntry, entryNames, headerOf, MINUTE } from '../../support/entries.js';
import { eventually } from '../../support/eventually.js';
import { test } from '../../support/fixture.js';
import { onlyQueue } from '../../support/queues.js';
import { Recorder } from '../../support/recorder.js';
import type { Rig } from '../../support/rig.js';
import { openStores } from '../../support/stores.js';

// Entries are aged by hand. With this TTL a job is due 72 s before expiry, and late from 36 s.
const film = defineKey('film:{id}', { ttl: '60m', jitter: 0, wait: '20s' });
const { slug } = definitionOf(film);
const JUST_BEFORE_DUE = 60 * MINUTE - 74_000;
const handler = defineHandler(film, { load: (_params, { reason }) => reason, refreshAhead: true });
const isLoad = (event: ForewarmEvent) => event.type === 'load';

/** Stores each key, and reads it this often. */
async function heat(rig: Rig, reads: Record<string, number>): Promise<void> {
  const reader = rig.reader();
  for (const [id, times] of Object.entries(reads)) {
    await reader.set(film, { id }, 'old');
    await reader.getMany(film, Array(times).fill({ id }));
  }
  await reader.close();
}

async function covered(rig: Rig): Promise<string> {
  const names = await entryNames(rig);
  const headers = await Promise.all(names.map((name) => headerOf(rig, name)));
  return names.flatMap((name, index) => (headers[index]?.ahead ? /film:(\w)/.exec(name)?.[1] : [])).join('');
}

test.concurrent('a hot key is refreshed once, when it is due and without a read', async ({ rig }) => {
  await Promise.all([rig.worker([handler]), rig.worker([handler]), heat(rig, { a: 100 })]);
  await ageEntry(rig, JUST_BEFORE_DUE);
  const [entry = ''] = await entryNames(rig);
  const old = await headerOf(rig, entry);

  expect(await rig.events.next(isLoad)).toMatchObject({ reason: 'ahead', outcome: 'stored' });
  const timeLeft = old.writtenAt + old.ttl - (await headerOf(rig, entry)).writtenAt;
  expect(timeLeft).toBeGreaterThan(0);
  expect(timeLeft).toBeLessThan(72_100);
  await eventually(async () => expect(await covered(rig)).toBe('a'));
  expect(rig.events.all.filter(isLoad)).toHaveLength(1);
});

test.concurrent('readers stand down for a covered key, and take over when its job is late', async ({
  rig,
}) => {
  const [worker] = await Promise.all([rig.worker([handler]), heat(rig, { a: 100 })]);
  await eventually(async () => expect(await covered(rig)).toBe('a'));
  await onlyQueue(worker).pause();
  const reader = rig.reader();
  const readOften = () => reader.getMany(film, Array(200).fill({ id: 'a' }));

  await ageEntry(rig, JUST_BEFORE_DUE);
  await readOften();
  expect(rig.events.all.filter(({ type }) => type === 'ask')).toEqual([]);

  await ageEntry(rig, 44_000);
  await readOften();
  expect(await rig.events.next(({ type }) => type === 'ask')).toMatchObject({ reason: 'early' });
});

test.concurrent.for([
  { refreshAhead: { maxKeys: 2 }, expected: 'ac' },
  { refreshAhead: { minReadsPerMinute: 100 }, expected: 'acd' },
])('$refreshAhead covers only the hottest keys', async ({ refreshAhead, expected }, { rig }) => {
  await heat(rig, { a: 900, b: 50, c: 600, d: 300 });
  await rig.worker([defineHandler(film, { load: () => 'new', refreshAhead })]);
  await eventually(async () => expect(await covered(rig)).toBe(expected));
});

test.concurrent('a key that is no longer read is left alone, however hot it was', async ({ rig }) => {
  await heat(rig, { a: 900, b: 100 });
  const [, details = ''] = openStores(rig).names.ranking(slug, 'reads');
  const [countedAt, params] = String(await rig.redis.hget(details, 'film:a')).split(' ');
  await rig.redis.hset(details, 'film:a', `${Number(countedAt) - 20_000} ${params}`);

  await rig.worker([handler]);
  await eventually(async () => expect(await covered(rig)).toBe('b'));
});

test.concurrent('with loadMany, keys that come due together share a call', async ({ rig }) => {
  await heat(rig, { a: 100, b: 100, c: 100 });
  const stamp = Buffer.alloc(6);
  stamp.writeUIntBE(Date.now() - JUST_BEFORE_DUE, 0, 6);
  for (const entry of await entryNames(rig)) await rig.redis.setrange(entry, 2, stamp);

  const calls = new Recorder<string[]>();
  await rig.worker([
    defineHandler(film, {
      loadMany: (items) => calls.record(items.map(({ params, reason }) => `${params.id} ${reason}`).sort()),
      refreshAhead: true,
    }),
  ]);
  expect(await calls.next()).toEqual(['a ahead', 'b ahead', 'c ahead']);
});

test.for([{ lead: '31m' }, { lead: 0 }, { maxKeys: 1001 }, { minReadsPerMinute: 0 }, { keys: 5 }])(
  'refreshAhead: %j is refused at definition',
  (refreshAhead) => {
    expect(() => defineHandler(film, { load: () => 1, refreshAhead: refreshAhead as never })).toThrow(
      expect.objectContaining({ code: 'INVALID_CONFIG', message: expect.stringContaining('refreshAhead') }),
    );
  },
);
