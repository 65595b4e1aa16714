import { createReader, defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { describe, expect } from 'vitest';
import { ageEntry, entryNames, headerOf, MINUTE } from '../support/entries.js';
import { coded, failureOf } from '../support/failure.js';
import { test } from '../support/fixture.js';
import { readerProcess, workerProcess } from '../support/processes.js';

test('jitter only shortens a TTL, by whole milliseconds and by varying amounts', async ({ rig }) => {
  const film = defineKey('film:{id}', { ttl: '600000.7ms', jitter: 0.333, stale: '0.0015s', wait: '20s' });
  await rig.worker([defineHandler(film, { load: () => 'value' })]);
  await rig.reader().getMany(
    film,
    Array.from({ length: 50 }, (_, id) => ({ id: `${id}` })),
  );

  const ttls = new Set<number>();
  for (const name of await entryNames(rig)) {
    const { ttl } = await headerOf(rig, name);
    ttls.add(ttl);
    expect(ttl).toBeGreaterThanOrEqual(400_200);
    expect(ttl).toBeLessThanOrEqual(600_001);
    expect(await rig.redis.pttl(name)).toSatisfy((left: number) => left > 0 && left <= ttl + 2);
  }
  expect(ttls.size).toBeGreaterThan(40);
});

describe('a duration', () => {
  const key = defineKey('ranking', { ttl: '1m' });
  const load = () => 1;
  const uses: Record<string, (duration: never) => unknown> = {
    ttl: (ttl) => defineKey('ranking', { ttl }),
    stale: (stale) => defineKey('ranking', { ttl: '1m', stale }),
    staleIfError: (staleIfError) => defineKey('ranking', { ttl: '1m', staleIfError }),
    absentTtl: (absentTtl) => defineKey('ranking', { ttl: '1m', absentTtl }),
    wait: (wait) => defineKey('ranking', { ttl: '1m', wait }),
    timeout: (timeout) => defineHandler(key, { load, timeout }),
    'backoff.min': (min) => defineHandler(key, { load, backoff: { min } }),
    'backoff.max': (max) => defineHandler(key, { load, backoff: { max } }),
    redisTimeout: (redisTimeout) => createReader({ redis: undefined, redisTimeout }),
  };
  const malformed = [
    '-1s',
    Number.NaN,
    'NaNs',
    '10',
    60,
    '1 fortnight',
    '',
    null,
    '1e3s',
    '9999w',
    `${'9'.repeat(400)}s`,
  ];

  test.for(Object.entries(uses))('that is malformed is refused for %s, by name', async ([option, use]) => {
    for (const duration of malformed) {
      expect(await failureOf(() => use(duration as never))).toMatchObject(
        coded('INVALID_CONFIG', `${option}:`),
      );
    }
  });

  test.for([0, '0s', '0.1ms'] as const)('of %j is refused as a TTL', async (ttl) => {
    expect(await failureOf(() => defineKey('ranking', { ttl }))).toMatchObject(
      coded('INVALID_CONFIG', 'ttl:'),
    );
  });
});

test.concurrent.for([
  [15, -15],
  [-15, 15],
] as const)(
  'clocks that are off by %i minutes (reader) and %i (worker) change nothing',
  async ([readerSkew, workerSkew], { rig }) => {
    const key = ['ranking', { ttl: '5m', stale: '5m', jitter: 0, wait: '20s' }] as const;
    const [reader, worker] = await Promise.all([
      readerProcess(rig, { key, clockSkewMs: readerSkew * MINUTE }),
      workerProcess(rig, { key, clockSkewMs: workerSkew * MINUTE }),
    ]);
    const load = async (value: string) => {
      await (await worker.loads.next()).resolve(value);
      return worker.events.next((event) => event.type === 'load');
    };

    const [cold, { queueMs }] = await Promise.all([reader.getEntry(), load('first')]);
    expect(cold).toMatchObject({ status: 'fresh', value: 'first' });
    expect(cold.ageMs).toBeLessThan(MINUTE);
    expect(queueMs).toBeLessThan(MINUTE);

    await ageEntry(rig, 6 * MINUTE);
    const [stale] = await Promise.all([reader.getEntry(), load('second')]);
    expect(stale).toMatchObject({ status: 'stale', value: 'first', waited: false });

    await ageEntry(rig, 11 * MINUTE);
    const [expired] = await Promise.all([reader.getEntry(), load('third')]);
    expect(expired).toMatchObject({ status: 'fresh', value: 'third', waited: true });
    expect(worker.loads.all).toHaveLength(3);
  },
);
