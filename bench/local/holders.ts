import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { median, quantile } from 'simple-statistics';
import { createReader } from '../../dist/index.js';
import { createWorker, defineHandler } from '../../dist/worker.js';
import { startProxy } from '../../test/support/proxy.js';
import { installPeers } from '../contenders/install.js';
import { type Child, startChild } from '../harness/children.js';
import type { Settings } from '../harness/contender.js';
import { redisInfo } from '../harness/meters/cpu.js';
import { range } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { type BenchOptions, compareInRounds, type Figures } from '../harness/rounds.js';
import type { HolderProcess } from './holder.js';
import { role, SHARED_TIERS, type SharedTierName } from './shared-tiers.js';
import { HOUR_MS } from './tiers.js';

const PROCESSES = 4;
const WRITES = 200;
const DELAYED_WRITES = 20;
const ROUND_TRIP_MS = 20;
/** Past the lease that the first write to a new prefix waits, and past that of a holder which has stopped reading. */
const PAST_A_LEASE_MS = 1500;
const IDLE_MS = 6000;

type Holder = Child<HolderProcess> & { pid: number };

interface Fleet {
  tier: SharedTierName;
  settings: Settings;
  holders: number;
  readEveryMs: number;
}

export async function holders({ redisUrl, rounds }: BenchOptions): Promise<void> {
  const fresh = (): Settings => coldSettings(redisUrl, HOUR_MS);
  console.log(
    `Stale reads. ${PROCESSES} processes each read one key every 2 ms. Another changes the origin and invalidates ` +
      `the key, ${WRITES} times, and asks each for the value once the call has resolved. ` +
      `The peers are ${installPeers(['bentocache', 'layered-loader'])}.`,
  );
  const tiers = (Object.keys(SHARED_TIERS) as SharedTierName[]).map((name) => ({ name }));
  await compareInRounds(tiers, rounds, ({ name }) => staleReads(name, fresh()));

  console.log(
    `An invalidation of a key whose pattern has holders, spread over ${PROCESSES} processes. Round trips are ` +
      `counted by adding ${ROUND_TRIP_MS} ms to each, for the writer and the holders alike.`,
  );
  const sizes = [0, 8, 100].map((count) => ({ name: `${count} holders`, count }));
  await compareInRounds(sizes, rounds, ({ count }) => writeTimes(count, fresh()));

  console.log('A holder that is frozen, and then one that is idle.');
  await compareInRounds([{ name: 'Forewarm' }], 1, () => frozenAndIdle(fresh()));
}

/** Runs `use` beside holders that keep reading an origin of one counter. */
async function withHolders(
  { tier, settings, holders: count, readEveryMs }: Fleet,
  use: (processes: Holder[], origin: { value: number }, stopWorker: () => Promise<void>) => Promise<Figures>,
): Promise<Figures> {
  const origin = { value: 1 };
  const load = async (): Promise<number> => origin.value;
  const { redisUrl: redis, prefix } = settings;
  const worker =
    tier === 'Forewarm'
      ? createWorker({
          redis,
          prefix,
          logger: pino({ level: 'warn' }),
          handlers: [defineHandler(role, { load })],
        })
      : undefined;
  await worker?.start();
  const processes = await Promise.all(
    range(Math.min(count, PROCESSES)).map(async () => {
      const child = await startChild<HolderProcess>(new URL('holder.ts', import.meta.url), { load });
      return {
        ...child,
        pid: await child.api.open(tier, settings, Math.ceil(count / PROCESSES), readEveryMs),
      };
    }),
  );
  try {
    await sleep(PAST_A_LEASE_MS);
    return await use(processes, origin, async () => worker?.stop());
  } finally {
    await Promise.all([worker?.stop(), ...processes.map((each) => each.stop())]);
  }
}

async function timed(call: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await call();
  return performance.now() - start;
}

async function timeEach(count: number, call: () => Promise<unknown>): Promise<number[]> {
  const times: number[] = [];
  while (times.length < count) times.push(await timed(call));
  return times;
}

function staleReads(tier: SharedTierName, settings: Settings): Promise<Figures> {
  return withHolders({ tier, settings, holders: PROCESSES, readEveryMs: 2 }, async (processes, origin) => {
    const writer = await SHARED_TIERS[tier](settings, async () => origin.value);
    const times: number[] = [];
    let stale = 0;
    while (times.length < WRITES) {
      origin.value++;
      times.push(await timed(writer.invalidate));
      const values = (await Promise.all(processes.map(({ api }) => api.read()))).flat();
      stale += values.filter((value) => value !== origin.value).length;
      await sleep(5);
    }
    await writer.close();
    return { [`Stale, of ${WRITES * PROCESSES} reads`]: stale, 'Median write, ms': median(times) };
  });
}

/** The key is one that nobody reads, so the times hold the notice and its answers, and no reload. */
async function writeTimes(count: number, direct: Settings): Promise<Figures> {
  const measure = (settings: Settings, writes: number, prepare = (): void => {}): Promise<Figures> =>
    withHolders({ tier: 'Forewarm', settings, holders: count, readEveryMs: 100 }, async () => {
      const writer = createReader({ redis: settings.redisUrl, prefix: settings.prefix });
      const write = (): Promise<unknown> => writer.invalidate(role, { user: 'unread' });
      await timeEach(DELAYED_WRITES, write);
      prepare();
      const times = await timeEach(writes, write);
      await writer.close();
      return { median: median(times), p99: quantile(times, 0.99) };
    });
  const plain = await measure(direct, WRITES);
  const proxy = await startProxy(direct.redisUrl);
  const delayed = await measure(coldSettings(proxy.url, HOUR_MS), DELAYED_WRITES, () =>
    proxy.delay(ROUND_TRIP_MS),
  );
  await proxy.close();
  return {
    'Median, ms': plain.median as number,
    'p99, ms': plain.p99 as number,
    'Round trips': ((delayed.median as number) - (plain.median as number)) / ROUND_TRIP_MS,
  };
}

function frozenAndIdle(settings: Settings): Promise<Figures> {
  return withHolders(
    { tier: 'Forewarm', settings, holders: 1, readEveryMs: 2 },
    async (processes, _, stopWorker) => {
      const [{ pid, api }] = processes as [Holder];
      const writer = await SHARED_TIERS.Forewarm(settings);
      process.kill(pid, 'SIGSTOP');
      const [first = 0, second = 0] = await timeEach(2, writer.invalidate);
      process.kill(pid, 'SIGCONT');
      await sleep(PAST_A_LEASE_MS);

      await Promise.all([api.rest(), writer.close(), stopWorker()]);
      await sleep(2 * PAST_A_LEASE_MS);
      const redis = new Redis(settings.redisUrl);
      const before = await redisInfo(redis, 'total_commands_processed');
      await sleep(IDLE_MS);
      // Less the INFO that gave `before`.
      const commands = (await redisInfo(redis, 'total_commands_processed')) - before - 1;
      redis.disconnect();
      return {
        'First write, ms': first,
        'Second write, ms': second,
        [`Commands in ${IDLE_MS / 1000} idle seconds`]: commands,
      };
    },
  );
}
