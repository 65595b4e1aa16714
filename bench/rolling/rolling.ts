import { ok, strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { max } from 'simple-statistics';
import { AHEAD, FOREWARM } from '../contenders/entrants.js';
import { describeFleet, runFleet, WARM_UP_MS, WORKERS } from '../fleet/fleet.js';
import type { Fleet } from '../harness/fleet.js';
import { summarise } from '../harness/report/summary.js';
import { type BenchOptions, compareInRounds } from '../harness/rounds.js';

export async function rolling({ redisUrl, rounds }: BenchOptions): Promise<void> {
  describeFleet();
  console.log(`Once warm, the ${WORKERS} workers stop and start again in turn, until the reads end.`);
  await compareInRounds([FOREWARM, AHEAD], rounds, async (entrant) => {
    let stopsMs: number[] = [];
    const run = await runFleet(entrant, redisUrl, async (fleet, reading) => {
      stopsMs = await restartUntil(fleet, reading);
    });
    const { reads, waited, peakLoadsOfOneKey, p999Ms } = summarise(run, WARM_UP_MS);
    ok(stopsMs.length >= WORKERS, 'Not every worker was restarted');
    strictEqual(waited, 0, `${entrant.name}: ${waited} warm reads waited`);
    return {
      Restarts: stopsMs.length,
      'Slowest stop, ms': max(stopsMs),
      'Reads, all right': reads,
      'Reads that waited, warm': waited,
      'Most loads of one key at once': peakLoadsOfOneKey,
      'p99.9 read, warm, ms': p999Ms,
    };
  });
}

/** Gives how long each stop took. */
async function restartUntil(fleet: Fleet, reading: Promise<unknown>): Promise<number[]> {
  let ended = false;
  void Promise.allSettled([reading]).then(() => (ended = true));
  await sleep(WARM_UP_MS);
  const stopsMs: number[] = [];
  while (!ended) stopsMs.push(await fleet.restartWorker(stopsMs.length % WORKERS));
  return stopsMs;
}
