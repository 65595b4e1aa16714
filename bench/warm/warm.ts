import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import ms from 'ms';
import { max, quantile } from 'simple-statistics';
import { createReader } from '../../dist/index.js';
import { FOREWARM } from '../contenders/entrants.js';
import { productKey } from '../contenders/forewarm/key.js';
import { startChild } from '../harness/children.js';
import type { Settings } from '../harness/contender.js';
import { WITH_GC } from '../harness/meters/heap.js';
import { range } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { type BenchOptions, compareInRounds, type Figures } from '../harness/rounds.js';
import { SHAPES } from '../harness/values.js';
import { closing } from '../refresh/drain.js';
import { batched } from '../refresh/forewarm.js';
import { startDrainWorker } from '../refresh/start.js';
import type { Caller } from './caller.js';

const BUSY = { keys: 100_000, originMs: 50 };
const MANY_KEYS = 1_000_000;
const HEAP_SAMPLES = 9;
const PAUSE_MS = 5;
const { make, belongsTo } = SHAPES['200 B'];

export async function warm({ redisUrl, rounds }: BenchOptions): Promise<void> {
  const [worker, caller] = await Promise.all([
    startDrainWorker(),
    startChild<Caller>(new URL('caller.ts', import.meta.url), undefined, WITH_GC),
  ]);

  async function withWorker(
    originMs: number,
    measure: (settings: Settings) => Promise<Figures>,
  ): Promise<Figures> {
    const settings = coldSettings(redisUrl, ms('1h'));
    await worker.api.start('Forewarm, loadMany', settings, originMs, 0);
    const figures = await measure(settings);
    await worker.api.stop();
    const redis = new Redis(redisUrl);
    await redis.flushall().finally(() => redis.disconnect());
    return figures;
  }

  console.log(
    `Misses, one at a time, while another process warms ${BUSY.keys} keys through loadMany and a ${BUSY.originMs} ms origin.`,
  );
  await compareInRounds([FOREWARM], rounds, () =>
    withWorker(BUSY.originMs, async (settings) => {
      const start = performance.now();
      const latencies = await missesDuring(caller.api.warm(settings, BUSY.keys, 0), settings);
      const seconds = (performance.now() - start) / 1000;
      await checkValues(settings, BUSY.keys);
      return {
        'Warming, s': seconds,
        Misses: latencies.length,
        'Median miss, ms': quantile(latencies, 0.5),
        'Slowest miss, ms': max(latencies),
      };
    }),
  );

  console.log(`The caller's heap after a collection, while ${MANY_KEYS} keys warm from an instant origin.`);
  await compareInRounds([FOREWARM], 1, () =>
    withWorker(0, async (settings) => {
      const heap = await caller.api.warm(settings, MANY_KEYS, HEAP_SAMPLES);
      strictEqual(heap.length, HEAP_SAMPLES);
      await checkValues(settings, MANY_KEYS);
      return Object.fromEntries(
        heap.map((bytes, step) => [`At ${((step + 1) * 100) / (HEAP_SAMPLES + 1)}%, MB`, bytes / 1e6]),
      );
    }),
  );
}

/** Reads keys of the same pattern that are not being warmed. */
function missesDuring(warming: Promise<unknown>, { redisUrl, prefix, ttlMs }: Settings): Promise<number[]> {
  const key = productKey({ ttlMs });
  let ended = false;
  void Promise.allSettled([warming]).then(() => (ended = true));
  return closing(createReader({ redis: redisUrl, prefix }), async (reader) => {
    const latencies: number[] = [];
    for (let id = BUSY.keys; !ended; id++) {
      const start = performance.now();
      const { value, waited } = await reader.getEntry(key, { id });
      latencies.push(performance.now() - start);
      deepStrictEqual({ value, waited }, { value: make(id), waited: true });
      await sleep(PAUSE_MS);
    }
    await warming;
    return latencies;
  });
}

async function checkValues(settings: Settings, keys: number): Promise<void> {
  const step = 100_000;
  for (let first = 0; first < keys; first += step) {
    const ids = range(Math.min(step, keys - first), first);
    const stored = await batched.stored(settings, ids);
    ok(
      ids.every((id, index) => belongsTo(stored[index], id)),
      'A warmed key has a wrong value',
    );
  }
}
