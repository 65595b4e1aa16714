import { defineKey } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { describe, expect, vi } from 'vitest';
import { ageEntry, entryNames, fill, MINUTE } from '../support/entries.js';
import { test } from '../support/fixture.js';
import { gate } from '../support/gate.js';
import { heldHandler } from '../support/held-handler.js';
import { readerProcess } from '../support/processes.js';
import { onlyQueue, untilUnfinished } from '../support/queues.js';
import { readUntil } from '../support/traffic.js';

const spec = ['ranking', { ttl: '10m', stale: '10m', jitter: 0, wait: '20s' }] as const;
const ranking = defineKey(...spec);

describe('a crowd on one key', () => {
  test('1,000 reads of a stale key from four processes cause one load, and none waits', async ({ rig }) => {
    await fill(rig, ranking, 'old');
    await ageEntry(rig, 11 * MINUTE);
    const { handler, loads } = heldHandler(ranking);
    const [worker] = await Promise.all([rig.worker([handler]), rig.worker([handler])]);
    const readers = await Promise.all([1, 2, 3, 4].map(() => readerProcess(rig, { key: spec })));

    // The load is held until every read has returned, so a read that waited for it would never end.
    const entries = await Promise.all(
      readers.flatMap((r) => Array.from({ length: 250 }, () => r.getEntry())),
    );
    expect(entries).toHaveLength(1000);
    for (const entry of entries)
      expect(entry).toMatchObject({ status: 'stale', value: 'old', waited: false });

    const load = await loads.next();
    expect(load.ctx.reason).toBe('stale');
    load.resolve('new');
    await untilUnfinished(onlyQueue(worker), 0);
    for (const reader of readers) {
      expect(await reader.getEntry()).toMatchObject({ status: 'fresh', value: 'new', waited: false });
    }
    expect(loads.all).toHaveLength(1);
  });

  test('1,000 cold reads from four readers share one load among three workers', async ({ rig }) => {
    const load = vi.fn(() => 'first');
    await Promise.all([1, 2, 3].map(() => rig.worker([defineHandler(ranking, { load })])));
    const readers = [1, 2, 3, 4].map(() => rig.reader());

    const values = await Promise.all(
      readers.flatMap((r) => Array.from({ length: 250 }, () => r.get(ranking))),
    );

    expect(values).toEqual(Array(1000).fill('first'));
    expect(load).toHaveBeenCalledOnce();
  });
});

describe('a job that is no longer needed', () => {
  test.for([
    ['miss', undefined],
    ['stale', 11 * MINUTE],
    ['early', 10 * MINUTE - 15_000],
  ] as const)(
    'asked as %s, loads nothing once the entry has been replaced',
    async ([reason, ageMs], { rig }) => {
      const { handler, loads } = heldHandler(ranking);
      if (ageMs) {
        await fill(rig, ranking, 'old');
        await ageEntry(rig, ageMs);
      }
      const queue = onlyQueue(await rig.worker([handler]));
      const reader = rig.reader();
      await readUntil(loads.next(), () => reader.getEntry(ranking, undefined, { wait: 0 }));
      const [job] = await queue.getActive();
      if (!job) throw new Error('The running load has no job');
      expect(loads.all[0]?.ctx.reason).toBe(reason);
      loads.all[0]?.resolve('new');
      await untilUnfinished(queue, 0);

      await queue.add(job.name, job.data);
      await untilUnfinished(queue, 0);

      expect(loads.all).toHaveLength(1);
      expect(await reader.get(ranking)).toBe('new');
    },
  );

  test('repeated while its key is loading, starts no second load', async ({ rig }) => {
    const { handler, loads } = heldHandler(ranking);
    const queue = onlyQueue(await rig.worker([handler]));
    await rig.reader().refresh(ranking);
    const load = await loads.next();
    const read = rig.reader().get(ranking);
    const [job] = await queue.getActive();
    if (!job) throw new Error('The running load has no job');

    await queue.addBulk(Array(5).fill({ name: job.name, data: job.data }));
    await untilUnfinished(queue, 1);
    load.resolve('only');

    expect(await read).toBe('only');
    expect(loads.all).toHaveLength(1);
  });
});

describe('a handler that keeps throwing, at 200 reads a second', () => {
  const MIN_MS = 100;
  const FAILURES = 5;

  function failingOrigin() {
    const startedAt: number[] = [];
    const enough = gate();
    const handler = defineHandler(ranking, {
      backoff: { min: `${MIN_MS}ms`, max: '30s' },
      load() {
        if (startedAt.push(performance.now()) === FAILURES) enough.open();
        throw new Error('the database is down');
      },
    });
    function expectBackoff(): void {
      for (let failures = 1; failures < FAILURES; failures++) {
        const pause = (startedAt[failures] ?? 0) - (startedAt[failures - 1] ?? 0);
        // Jitter may take a quarter off each step, and Redis counts whole milliseconds.
        expect(pause).toBeGreaterThanOrEqual(MIN_MS * 2 ** (failures - 1) * 0.75 - 2);
      }
    }
    return { handler, enough: enough.opened, expectBackoff };
  }

  test.concurrent('on a cold key, backs off across workers and fails every read', async ({ rig }) => {
    const origin = failingOrigin();
    await Promise.all([rig.worker([origin.handler]), rig.worker([origin.handler])]);
    const reader = rig.reader();

    const outcomes = await readUntil(origin.enough, () => reader.get(ranking));

    origin.expectBackoff();
    for (const outcome of outcomes) expect(outcome).toMatchObject({ reason: { code: 'LOAD_FAILED' } });
    expect(await entryNames(rig)).toEqual([]);
  });

  test.concurrent('on a stale key, backs off across workers and serves the old value', async ({ rig }) => {
    await fill(rig, ranking, 'old');
    await ageEntry(rig, 11 * MINUTE);
    const origin = failingOrigin();
    await Promise.all([rig.worker([origin.handler]), rig.worker([origin.handler])]);
    const reader = rig.reader();

    const outcomes = await readUntil(origin.enough, () => reader.getEntry(ranking));

    origin.expectBackoff();
    for (const outcome of outcomes) {
      expect(outcome).toMatchObject({ value: { status: 'stale', value: 'old', waited: false } });
    }
  });
});
