import { defineKey } from 'forewarm';
import { describe, expect } from 'vitest';
import { SCHEDULES } from '../../../src/redis/names.js';
import { MINUTE } from '../../support/entries.js';
import { eventually } from '../../support/eventually.js';
import { test } from '../../support/fixture.js';
import { workerProcess } from '../../support/processes.js';
import type { Rig } from '../../support/rig.js';
import { openStores } from '../../support/stores.js';

const key = ['ranking', { ttl: '1h', wait: '20s' }] as const;
const eachSecond = { key, handler: { schedule: { cron: '* * * * * *' } } };
/** A worker's reading of Redis's clock errs ahead by as long as its question took to arrive. */
const STALL_MS = 5000;

/** Waits for more ticks. Redis runs on this host, so its clock is this process's. */
async function untilTicks(rig: Rig, more: number): Promise<void> {
  const { queues } = openStores(rig);
  const since = Date.now();
  let ticks: number[] = [];
  await eventually(async () => {
    const jobs = await queues.connection.run(() => queues.of(SCHEDULES).getCompleted());
    ticks = jobs.map(({ opts }) => opts.prevMillis as number);
    expect(ticks.filter((tick) => tick > since).length).toBeGreaterThanOrEqual(more);
  });
  expect(Math.min(...ticks)).toBeGreaterThan(since - MINUTE);
  expect(Math.max(...ticks)).toBeLessThan(Date.now() + STALL_MS);
}

/** Waits until a job has been delayed, and checks when it is due against when Redis recorded that. */
async function untilDelayed(rig: Rig, meanwhile?: () => unknown): Promise<void> {
  let delays: number[] = [];
  await eventually(async () => {
    await meanwhile?.();
    const [stream] = await rig.keys('*:events');
    delays = (await rig.redis.xrange(stream as string, '-', '+'))
      .filter(([, [, event]]) => event === 'delayed')
      .map(([id, fields]) => Number(fields.at(-1)) - Number.parseInt(id, 10));
    expect(delays).not.toEqual([]);
  });
  for (const delay of delays) expect(Math.abs(delay)).toBeLessThan(MINUTE);
}

describe.for([15, -15])('with a worker whose clock is off by %i minutes', (minutes) => {
  const clockSkewMs = minutes * MINUTE;

  test.concurrent('ticks are on time', async ({ rig }) => {
    await workerProcess(rig, { ...eachSecond, clockSkewMs });
    await untilTicks(rig, 2);
  });

  test.concurrent('ticks are on time beside a right one, and after either has gone', {
    timeout: 60_000,
  }, async ({ rig }) => {
    const right = await workerProcess(rig, eachSecond);
    const skewed = await workerProcess(rig, { ...eachSecond, clockSkewMs });
    await untilTicks(rig, 2);
    await right.child.call('stop', { timeout: '1s' });
    await untilTicks(rig, 1);
    await workerProcess(rig, eachSecond);
    await skewed.child.call('stop', { timeout: '1s' });
    await untilTicks(rig, 1);
  });

  test.concurrent('a hot key is refreshed ahead', async ({ rig }) => {
    const hot = ['ranking', { ttl: '5s', stale: '1h', jitter: 0, beta: 0 }] as const;
    const handler = { refreshAhead: { minReadsPerMinute: 0.1, lead: '1s' } };
    const { loads } = await workerProcess(rig, { key: hot, handler, clockSkewMs });
    const [reader, ranking] = [rig.reader(), defineKey(...hot)];
    await reader.set(ranking, {}, 'old');
    await reader.get(ranking);
    // A plan that comes late needs no delay. The next value's does.
    await untilDelayed(rig, () => Promise.all(loads.all.map((load) => load.resolve('new'))));
    expect(await loads.next(({ reason }) => reason === 'ahead')).toMatchObject({ params: {} });
  });

  test.concurrent.for(['from', 'to'])('a job that is handed back %s it is loaded', async (way, { rig }) => {
    const newer = [key[0], { ...key[1], version: 2 }] as const;
    await workerProcess(rig, { key: newer, clockSkewMs: way === 'from' ? clockSkewMs : 0 });
    await rig.reader().refresh(defineKey(...key));
    await untilDelayed(rig);
    const { loads } = await workerProcess(rig, { key, clockSkewMs: way === 'to' ? clockSkewMs : 0 });
    expect(await loads.next()).toMatchObject({ reason: 'manual' });
  });

  test.concurrent("a long load keeps its job's lock", async ({ rig }) => {
    const { loads } = await workerProcess(rig, { key, clockSkewMs });
    await rig.reader().refresh(defineKey(...key));
    await loads.next();
    const [lock] = (await rig.keys('*:lock')) as [string];
    const endsAt = await rig.redis.pexpiretime(lock);
    expect(endsAt).toBeGreaterThan(0);
    await eventually(async () => expect(await rig.redis.pexpiretime(lock)).toBeGreaterThan(endsAt));
  });
});
