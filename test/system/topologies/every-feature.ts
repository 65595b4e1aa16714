import { defineKey, defineOrigin, type ReaderOptions } from 'forewarm';
import { defineHandler } from 'forewarm/worker';
import { pino } from 'pino';
import { expect, vi } from 'vitest';
import { examine } from '../../../src/admin/doctor/doctor.js';
import { fleetStatus, recentSeconds } from '../../../src/admin/fleet/status.js';
import { topKeys } from '../../../src/admin/fleet/top.js';
import { Operator } from '../../../src/admin/operator.js';
import { eventually } from '../../support/eventually.js';
import { coded, failureOf } from '../../support/failure.js';
import { ids } from '../../support/ids.js';
import type { Rig } from '../../support/rig.js';

// For the files that import this: it makes dozens of calls in a row, and a busy machine delays each.
vi.setConfig({ testTimeout: 60_000 });

export type Target = Pick<ReaderOptions, 'redis' | 'queueRedis'>;

const lasting = { ttl: '10m', wait: '20s' } as const;
const origin = defineOrigin('catalog', { concurrency: 8, rateLimit: { max: 500, per: '1s' } });
const film = defineKey('film:{id}', { ...lasting, origin, tags: () => ['films'] });
const seat = defineKey('seat:{id}', lasting);
const chart = defineKey('chart', lasting);
const broken = defineKey('broken', lasting);
const trend = defineKey('trend', { ...lasting, ttl: '3s', beta: 0 });
const one = { id: '0' };

/** Uses every call, both kinds of handler, every strategy and the operator's questions, on one set-up. */
export async function useEveryFeature(rig: Rig, target: Target): Promise<void> {
  let edition = 1;
  const batches: number[] = [];
  const reasons = new Set<string>();
  const note = (_params: unknown, { reason }: { reason: string }) => reasons.add(reason).size;
  const worker = await rig.worker(
    [
      defineHandler(film, { load: ({ id }) => (id === 'none' ? undefined : edition) }),
      defineHandler(seat, {
        loadMany(items) {
          batches.push(items.length);
          for (const item of items) item.resolve(`seat ${item.params.id}`);
        },
      }),
      defineHandler(chart, { load: note, schedule: { cron: '* * * * * *' } }),
      defineHandler(trend, { load: note, refreshAhead: { minReadsPerMinute: 1, lead: '1400ms' } }),
      defineHandler(broken, { load: () => Promise.reject(new Error('no database')) }),
    ],
    target,
  );
  const reader = rig.reader(target);
  const films = ids(12);
  const editions = async () => new Set(await reader.getMany(film, films));
  await reader.getMany(trend, new Array(20).fill(undefined));

  expect(await editions()).toEqual(new Set([1]));
  expect(await reader.getEntry(film, one)).toMatchObject({ status: 'fresh', waited: false });
  expect(await reader.getEntries(film, [{ id: 'none' }])).toMatchObject([{ status: 'absent' }]);
  expect(await failureOf(reader.get(broken))).toMatchObject(coded('LOAD_FAILED'));
  await reader.set(film, one, 'set');
  expect(await reader.get(film, one)).toBe('set');
  await reader.invalidate(film, one);
  expect(await reader.get(film, one)).toBe(1);
  edition = 2;
  await reader.invalidateTag('films');
  expect(await editions()).toEqual(new Set([2]));
  edition = 3;
  await reader.invalidateAll(film);
  expect(await editions()).toEqual(new Set([3]));
  edition = 4;
  await reader.refresh(film, one);
  await eventually(async () => expect(await reader.get(film, one)).toBe(4));

  expect(await reader.getMany(seat, ids(60))).toEqual(ids(60).map(({ id }) => `seat ${id}`));
  expect(Math.max(...batches)).toBeGreaterThan(1);
  expect(await reader.warm(seat, ids(40, 60))).toEqual({ loaded: 40, fresh: 0, absent: 0, failed: 0 });
  await eventually(async () => {
    // Only an entry that exists is refreshed ahead, and a busy machine may have let it expire.
    await reader.get(trend);
    expect([...reasons]).toEqual(expect.arrayContaining(['schedule', 'ahead']));
  });
  expect(await worker.metrics()).toContain('origin="catalog"');
  expect(worker.health()).toMatchObject({ ready: true });

  await askAsOperator(rig, target);
  await Promise.all([reader.close(), worker.stop()]);
}

async function askAsOperator(rig: Rig, target: Target): Promise<void> {
  const logger = pino({ level: 'silent' });
  const operator = new Operator({ ...target, prefix: rig.prefix, redisTimeout: '5s', logger });
  rig.onClose(() => operator.close());
  const status = await fleetStatus(operator);
  const { workers, schedules, queues } = status;
  expect(workers).toHaveLength(1);
  expect(schedules).toMatchObject([{ pattern: 'chart' }]);
  expect(queues).toHaveLength(5);
  expect(await examine(operator)).toContainEqual(expect.objectContaining({ check: 'eviction', level: 'ok' }));
  await eventually(async () => expect(await topKeys(operator, 'reads', 5)).not.toEqual([]));
  await eventually(async () =>
    expect((await recentSeconds(operator, status)).some(({ loads }) => loads)).toBe(true),
  );
  await operator.close();
}
