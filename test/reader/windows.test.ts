import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { describe, expect, vi } from 'vitest';
import { ageEntry, entryNames, fill, MINUTE } from '../support/entries.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';

const timing = { ttl: '10m', jitter: 0, wait: '20s' } as const;
const down = () => Promise.reject(new Error('the database is down'));

describe('stale', () => {
  const key = defineKey('ranking', { ...timing, stale: '5m' });

  test('serves the old value inside its window, with its age, even with no worker', async ({ rig }) => {
    await fill(rig, key, 'old');
    await ageEntry(rig, 14 * MINUTE);

    const entry = await rig.reader().getEntry(key);

    expect(entry).toMatchObject({ status: 'stale', value: 'old', waited: false });
    expect(Math.floor((entry.ageMs ?? 0) / MINUTE)).toBe(14);
  });

  test.for([
    ['past its window', key, 15],
    ['by default', defineKey('ranking', timing), 10],
  ] as const)('waits for the new value %s', async ([, key, minutes], { rig }) => {
    await fill(rig, key, 'old');
    await ageEntry(rig, minutes * MINUTE);
    await rig.worker([defineHandler(key, { load: () => 'new' })]);

    expect(await rig.reader().getEntry(key)).toMatchObject({ status: 'fresh', value: 'new', waited: true });
  });
});

describe('staleIfError', () => {
  const key = defineKey('ranking', { ...timing, staleIfError: '5m' });

  test.for<[string, () => unknown, object]>([
    ['prefers a new value', () => 'new', { status: 'fresh', value: 'new' }],
    ['prefers the news that the value is gone', () => null, { status: 'absent', value: undefined }],
    ['serves the old value when loading fails', down, { status: 'stale', value: 'old' }],
  ])('%s', async ([, load, expected], { rig }) => {
    await fill(rig, key, 'old');
    await ageEntry(rig, 14 * MINUTE);
    await rig.worker([defineHandler(key, { load })]);

    expect(await rig.reader().getEntry(key)).toMatchObject(expected);
  });

  test('serves the old value when the wait runs out', async ({ rig }) => {
    await fill(rig, key, 'old');
    await ageEntry(rig, 14 * MINUTE);

    expect(await rig.reader().getEntry(key, {}, { wait: '50ms' })).toMatchObject({
      status: 'stale',
      value: 'old',
    });
  });

  test('reports the failure past its window', async ({ rig }) => {
    await fill(rig, key, 'old');
    await ageEntry(rig, 15 * MINUTE);
    await rig.worker([defineHandler(key, { load: down })]);

    expect(await failureOf(rig.reader().get(key))).toMatchObject(
      coded('LOAD_FAILED', 'the database is down'),
    );
  });
});

describe('absentTtl', () => {
  test.for([null, undefined])(
    'remembers %s for 30 s by default, with no stale window',
    async (nothing, { rig }) => {
      const key = defineKey('ranking', { ...timing, stale: '5m' });
      const load = vi.fn().mockReturnValueOnce(nothing).mockReturnValue('found');
      await rig.worker([defineHandler(key, { load })]);
      const reader = rig.reader();

      expect(await reader.get(key)).toBeUndefined();
      expect(await reader.getEntry(key)).toMatchObject({ status: 'absent', waited: false });
      const [name = ''] = await entryNames(rig);
      expect(await rig.redis.pttl(name)).toSatisfy((left: number) => left > 0 && left <= 30_000);

      await ageEntry(rig, 30_000);
      expect(await reader.get(key)).toBe('found');
    },
  );

  test('of 0 answers the waiting read and remembers nothing', async ({ rig }) => {
    const key = defineKey('ranking', { ...timing, absentTtl: 0 });
    // Not just once: the first read may ask twice, and get the second load's result.
    const load = vi.fn().mockReturnValue(null);
    await rig.worker([defineHandler(key, { load })]);
    const reader = rig.reader();

    expect(await reader.getEntry(key)).toMatchObject({ status: 'absent' });
    load.mockReturnValue('found');
    expect(await reader.get(key)).toBe('found');
  });
});
