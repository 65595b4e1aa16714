import { deepStrictEqual, strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import ms from 'ms';
import pMap from 'p-map';
import { min, sum } from 'simple-statistics';
import { range } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { type BenchOptions, compareInRounds } from '../harness/rounds.js';
import { SHAPES } from '../harness/values.js';
import { CONCURRENCY } from './drain.js';
import { DRAINS, type DrainName } from './drains.js';
import { startDrainWorker } from './start.js';

const KEYS = 30_000;
const SLOW = { originMs: 50, keysPerWorker: 800 };
const POLL_MS = 10;
const PATIENCE_MS = 60_000;
const { make } = SHAPES['200 B'];

interface Setup {
  name: string;
  drain: DrainName;
  workers: number;
  keys: number;
  originMs: number;
}

export function refresh(options: BenchOptions): Promise<void> {
  console.log(
    `One worker process, with a concurrency of ${CONCURRENCY}, refreshes a backlog of ${KEYS} keys of 200 B from an instant origin.`,
  );
  const names = Object.keys(DRAINS) as DrainName[];
  return compare(
    names.map((name) => ({ name, drain: name, workers: 1, keys: KEYS, originMs: 0 })),
    options,
  );
}

export function scaling(options: BenchOptions): Promise<void> {
  const { originMs, keysPerWorker } = SLOW;
  console.log(
    `Worker processes, each with a concurrency of ${CONCURRENCY}, refresh a backlog of ${keysPerWorker} keys apiece, through load, from a ${originMs} ms origin.`,
  );
  const setupOf = (workers: number): Setup => ({
    name: `Workers: ${workers}`,
    drain: 'Forewarm, load',
    workers,
    keys: workers * keysPerWorker,
    originMs,
  });
  return compare([1, 4].map(setupOf), options);
}

async function compare(setups: Setup[], { redisUrl, rounds }: BenchOptions): Promise<void> {
  const subjects = await pMap(setups, (setup) => prepare(setup, redisUrl), { concurrency: 1 });
  await compareInRounds(subjects, rounds, async ({ run }) => ({ 'Keys per second': await run() }));
}

/** Starts the processes, and makes one untimed run, which fills the cache and warms their code. */
async function prepare({ name, drain, workers, keys, originMs }: Setup, redisUrl: string) {
  const settings = coldSettings(redisUrl, ms('1h'));
  const ids = range(keys);
  const apis = (await Promise.all(range(workers).map(startDrainWorker))).map(({ api }) => api);
  const loads = async (): Promise<number> => sum(await Promise.all(apis.map((api) => api.loads())));
  let edition = 0;

  /** Timed from the first origin call until the workers have stored the last value and stopped. */
  async function run(): Promise<number> {
    edition++;
    await DRAINS[drain].enqueue(settings, ids);
    await Promise.all(apis.map((api) => api.start(drain, settings, originMs, edition)));
    const giveUpAt = Date.now() + PATIENCE_MS;
    while ((await loads()) < keys && Date.now() < giveUpAt) await sleep(POLL_MS);
    await Promise.all(apis.map((api) => api.stop()));
    const elapsedMs = Date.now() - min(await Promise.all(apis.map((api) => api.firstLoadAt())));

    strictEqual(await loads(), keys);
    const stored = await DRAINS[drain].stored(settings, ids);
    for (const id of ids) deepStrictEqual(stored[id], make(id + edition));
    return (keys * 1000) / elapsedMs;
  }

  await run();
  return { name, run };
}
