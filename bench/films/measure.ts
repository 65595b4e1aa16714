import { strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { startChild, stopChildren } from '../harness/children.js';
import type { Entrant } from '../harness/contender.js';
import { redisCpuUs, redisInfo } from '../harness/meters/cpu.js';
import { range } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { familyCpuClock } from './family-cpu.js';
import type { FilmsMember } from './member.js';
import type { Postgres } from './postgres.js';
import type { Result, Setup } from './results.js';
import type { Users } from './users.js';

export interface Stage {
  setup: Setup;
  redisUrl: string;
  postgres: Postgres;
  expectedBody: string;
}

const sleepUntil = (at: number): Promise<void> => sleep(Math.max(0, at - Date.now()));

/** The warm-up ends before the first expiry. The tail allows for each reload putting off the next one. */
export function timeline({ ttl, expiries }: Setup): { warmUpS: number; measuredS: number } {
  const warmUpS = Math.max(1, Math.floor(ttl / 4));
  const tailS = Math.max(1, Math.floor(ttl / 6));
  return { warmUpS, measuredS: ttl * expiries + tailS - warmUpS };
}

/** For each second from the epoch millisecond `from`, in per cent of one core. */
async function watchCpu(pid: number, from: number, seconds: number): Promise<number[]> {
  const percents: number[] = [];
  const cpuMs = familyCpuClock(pid);
  let before = cpuMs();
  for (const second of range(seconds, 1)) {
    await sleepUntil(from + second * 1000);
    const after = cpuMs();
    percents.push((100 * (after - before)) / 1000);
    before = after;
  }
  return percents;
}

async function startMember(databaseUrl: string) {
  const { api } = await startChild<FilmsMember>(new URL('member.ts', import.meta.url));
  await api.connect(databaseUrl);
  return { api };
}

async function runLoad({ name, module, hasWorkers }: Entrant, stage: Stage, redis: Redis): Promise<Result> {
  const { setup, redisUrl, postgres, expectedBody } = stage;
  const settings = coldSettings(redisUrl, setup.ttl * 1000);
  const [server, worker, users] = await Promise.all([
    startMember(postgres.url),
    hasWorkers ? startMember(postgres.url) : undefined,
    startChild<Users>(new URL('users.ts', import.meta.url)),
  ]);
  await worker?.api.work(module, settings);
  const url = await server.api.listen(module, settings);
  const counters = async () => ({
    server: await server.api.cpuUs(),
    worker: (await worker?.api.cpuUs()) ?? 0,
    generator: await users.api.cpuUs(),
    redis: await redisCpuUs(redis),
    redisReads: await redisInfo(redis, 'total_reads_processed'),
  });

  strictEqual(await (await fetch(url)).text(), expectedBody);
  const filledAt = Date.now();
  const { warmUpS, measuredS } = timeline(setup);
  const from = filledAt + warmUpS * 1000;
  const measured = (at: number): boolean => at >= from && at < from + measuredS * 1000;
  await users.api.start(url, setup, expectedBody);
  await sleepUntil(from);
  const before = await counters();
  const databaseCpu = await watchCpu(postgres.pid, from, measuredS);
  const after = await counters();

  const used = (counter: keyof typeof before): number => after[counter] - before[counter];
  const queries = [...(await server.api.queries()), ...((await worker?.api.queries()) ?? [])];
  const waited = (await server.api.waitedAt()).filter(measured).length;
  const { latency, bySecond, faults } = await users.api.report(from, measuredS);
  return {
    name,
    series: bySecond.map((second, index) => ({
      at: warmUpS + index + 1,
      databaseCpuPercent: databaseCpu[index] as number,
      ...second,
    })),
    latency,
    queries: queries
      .filter(({ startedAt }) => measured(startedAt))
      .map(({ startedAt, running }) => ({ at: (startedAt - filledAt) / 1000, running })),
    waited,
    cpuUs: {
      server: used('server'),
      worker: used('worker'),
      redis: used('redis'),
      generator: used('generator'),
    },
    redisReads: used('redisReads'),
    faults,
  };
}

/** Fills the cache with one request, and lets the users loose on it, in processes of this run's own. */
export async function measure(entrant: Entrant, stage: Stage): Promise<Result> {
  const redis = new Redis(stage.redisUrl);
  try {
    return await runLoad(entrant, stage, redis);
  } finally {
    await stopChildren();
    redis.disconnect();
  }
}
