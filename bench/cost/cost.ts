import { ok } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import ms from 'ms';
import { FOREWARM } from '../contenders/entrants.js';
import { startChild } from '../harness/children.js';
import { redisCpuUs } from '../harness/meters/cpu.js';
import { flush } from '../harness/meters/redis-memory.js';
import { range } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { type BenchOptions, compareInRounds, type Figures } from '../harness/rounds.js';
import type { Size } from '../harness/values.js';
import type { CostMember } from './member.js';

const KEYS = 5000;

export async function cost({ redisUrl, rounds }: BenchOptions): Promise<void> {
  console.log(`CPU time, user and system, of each operation over ${KEYS} keys, with an instant origin.`);
  const redis = new Redis(redisUrl);
  const start = () => startChild<CostMember>(new URL('member.ts', import.meta.url));
  const sizes = (['200 B', '11 KB'] satisfies Size[]).map((name) => ({ name }));

  await compareInRounds(sizes, rounds, async ({ name: size }) => {
    const settings = coldSettings(redisUrl, ms('1h'));
    const [reader, worker] = await Promise.all([start(), start()]);
    await reader.api.open(settings, size);
    await worker.api.work(FOREWARM.module, settings, size);
    const figures: Figures = {};

    /** Runs `work`, which gives a count of operations, once to warm the code and once to measure. */
    async function measure(label: string, work: () => Promise<number>): Promise<void> {
      await work();
      const clocks = () => Promise.all([redisCpuUs(redis), reader.api.cpuUs(), worker.api.cpuUs()]);
      const before = await clocks();
      const count = await work();
      const after = await clocks();
      for (const [index, name] of ['Redis', 'reader', 'worker'].entries())
        figures[`${label}: ${name}, µs`] = ((after[index] as number) - (before[index] as number)) / count;
    }
    async function refresh(keys: number, inFlight: number): Promise<number> {
      const target = (await worker.api.loads()) + keys;
      const giveUpAt = performance.now() + ms('1m');
      await reader.api.refresh(range(keys), inFlight);
      while ((await worker.api.loads()) < target) {
        ok(performance.now() < giveUpAt, 'The refreshes did not end');
        await sleep(20);
      }
      return keys;
    }

    await measure('Refresh, from a backlog', () => refresh(KEYS, KEYS));
    await measure('Refresh, a job each', () => refresh(KEYS / 10, 1));
    await measure('Hit, 256 in flight', () => reader.api.hits(KEYS, 256));
    await measure('Hit, one at a time', () => reader.api.hits(KEYS, 1));
    figures['Worker resident, MB'] = (await worker.api.residentBytes()) / 1e6;
    await Promise.all([reader.stop(), worker.stop()]);
    figures['Redis memory per key, B'] = (await flush(redis)) / KEYS;
    return figures;
  }).finally(() => redis.disconnect());
}
