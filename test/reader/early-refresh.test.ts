import { defineKey } from 'forewarm';
import { describe, expect, vi } from 'vitest';
import { deltaOf, freshness, type Policy } from '../../src/entries/freshness.js';
import { ageEntry, entryNames, fill, headerOf, MINUTE } from '../support/entries.js';
import { test } from '../support/fixture.js';
import { heldHandler } from '../support/held-handler.js';
import { untilLocal } from '../support/holders.js';
import { seeded } from '../support/seeded.js';

const DRAWS = 20_000;

/** The share of reads that should ask for a refresh: XFetch, with a floor on delta and a cap on the lead. */
function expectedRate(ttl: number, beta: number, delta: number, timeLeft: number): number {
  const scale = Math.max(delta, 0.02 * ttl) * beta;
  return timeLeft > Math.min(ttl / 2, Math.max(ttl / 10, 4 * scale)) ? 0 : Math.exp(-timeLeft / scale);
}

const policyOf = (ttl: number, beta: number): Policy => ({
  ttl,
  beta,
  jitter: 0,
  stale: 0,
  staleIfError: 0,
  absentTtl: 0,
  wait: 0,
});

describe.for([1, 100, 5000])('with a load of %i ms', (delta) => {
  test.for([
    [3000, 1],
    [MINUTE, 1],
    [MINUTE, 2.5],
    [MINUTE, 0],
  ] as const)('a TTL of %i ms and beta %d, seeded draws trigger as the formula says', ([ttl, beta]) => {
    const header = { absent: false, writtenAt: 0, ttl, loadMs: delta, queueMs: 0, bodyOffset: 0 };
    const random = seeded(1927);
    for (const share of [0.001, 0.01, 0.03, 0.09, 0.11, 0.3, 0.49, 0.51]) {
      let due = 0;
      for (let draw = 0; draw < DRAWS; draw++) {
        if (freshness(header, policyOf(ttl, beta), ttl * (1 - share), random) === 'due') due++;
      }
      const rate = expectedRate(ttl, beta, delta, ttl * share);
      expect(Math.abs(due / DRAWS - rate)).toBeLessThanOrEqual(4 * Math.sqrt((rate * (1 - rate)) / DRAWS));
    }
  });

  test.for(['Redis', 'the local tier'])(
    'seeded reads from %s trigger as the formula says',
    async (source, { rig }) => {
      const [KEYS, TTL, BETA, LEAD] = [1000, 4 * MINUTE, 5, 24_000];
      const film = defineKey('film:{id}', {
        ttl: `${TTL}ms`,
        beta: BETA,
        jitter: 0,
        local: source === 'Redis' ? 0 : '1m',
      });
      await fill(rig, film, 'value', { id: 'model' });
      await ageEntry(rig, TTL - LEAD);
      const [model = ''] = await entryNames(rig);
      const entry = (await rig.redis.getBuffer(model)) as Buffer;
      // Delta is the load's time plus its time in the queue, which is long on a busy machine.
      entry.writeUIntBE(delta, 13, 3);
      entry.writeUInt16BE(0, 16);
      const ids = Array.from({ length: KEYS }, (_, id) => ({ id: `${id}` }));
      await rig.redis.mset(new Map(ids.map(({ id }) => [model.replace('model', id), entry])));
      // A draw of 1 never triggers.
      const random = vi.spyOn(Math, 'random').mockReturnValue(1);
      rig.onClose(() => random.mockRestore());
      const reader = rig.reader();
      if (source !== 'Redis') {
        await untilLocal(reader, () => reader.get(film, { id: 'model' }));
        await reader.getMany(film, ids);
        await rig.redis.del(await entryNames(rig));
        rig.events.all.length = 0;
      }
      random.mockImplementation(seeded(1927));

      await reader.getMany(film, ids);

      let expected = 0;
      for (const event of rig.events.all) {
        if (event.type === 'read') expected += expectedRate(TTL, BETA, delta, TTL - (event.ageMs ?? 0));
      }
      const asks = rig.events.all.filter((event) => event.type === 'ask' && event.reason === 'early');
      expect(expected).toBeGreaterThan(KEYS / 3);
      expect(Math.abs(asks.length - expected)).toBeLessThan(4 * Math.sqrt(KEYS / 4));
    },
  );
});

test('a backlog raises delta by at most a twentieth of the TTL', () => {
  expect(deltaOf({ loadMs: 100, queueMs: 400 }, policyOf(MINUTE, 1))).toBe(500);
  expect(deltaOf({ loadMs: 100, queueMs: 10 * MINUTE }, policyOf(MINUTE, 1))).toBe(3100);
});

test('an entry records how long its load and its time in the queue took', async ({ rig }) => {
  const ranking = defineKey('ranking', { ttl: '10m' });
  const reader = rig.reader();
  await expect(reader.get(ranking, undefined, { wait: 0 })).rejects.toThrow();
  await expect(reader.get(ranking, undefined, { wait: '200ms' })).rejects.toThrow();
  const { handler, loads } = heldHandler(ranking);
  await rig.worker([handler]);
  (await loads.next()).resolve('value');

  const { loadMs, queueMs } = await rig.events.next((event) => event.type === 'load');

  const [name = ''] = await entryNames(rig);
  expect(queueMs).toBeGreaterThan(0);
  expect(await headerOf(rig, name)).toMatchObject({
    loadMs: Math.round(loadMs),
    queueMs: Math.round(queueMs),
  });
});
