import { strictEqual } from 'node:assert';
import ms from 'ms';
import pMap from 'p-map';
import { startChild } from '../children.js';
import type { Entrant, Settings } from '../contender.js';
import { withFleet } from '../fleet.js';
import { countingOrigin } from '../origin.js';
import { coldSettings } from '../private-redis.js';
import { type BenchOptions, compareInRounds } from '../rounds.js';
import { SHAPES, type Size } from '../values.js';
import type { HitsReader } from './reader.js';

export const KEYS = 5000;
/** How many misses at a time fill the cache. */
export const FILL_BURST = 250;
export const IN_FLIGHT = 256;
export const LONG_TTL_MS = ms('1h');
const SAMPLE_MS = 500;

export interface FilledReader {
  name: string;
  /** Throws if a read reaches the origin. */
  sample(inFlight: number, durationMs: number): ReturnType<HitsReader['sample']>;
  stop(): Promise<void>;
}

export async function compareHits(
  entrants: Entrant[],
  size: Size,
  { redisUrl, rounds }: BenchOptions,
  sampleMs = SAMPLE_MS,
): Promise<void> {
  console.log(`Hits per second over ${KEYS} keys of ${size}, each contender in its own process.`);
  async function prepare(entrant: Entrant): Promise<FilledReader> {
    const reader = await startFilled(entrant, coldSettings(redisUrl, LONG_TTL_MS), size, KEYS);
    await reader.sample(IN_FLIGHT, SAMPLE_MS);
    return reader;
  }
  const readers = await pMap(entrants, prepare, { concurrency: 1 });
  await compareInRounds(readers, rounds, async ({ sample }) => ({
    [`${IN_FLIGHT} in flight`]: (await sample(IN_FLIGHT, sampleMs)).perSecond,
    'One at a time': (await sample(1, SAMPLE_MS)).perSecond,
  }));
  await Promise.all(readers.map((reader) => reader.stop()));
}

/** Starts a reader whose keys are all cached. Workers are gone by then, so a miss that needs one times out. */
export async function startFilled(
  entrant: Entrant,
  settings: Settings,
  size: Size,
  keys: number,
): Promise<FilledReader> {
  const { name, module } = entrant;
  const origin = countingOrigin(SHAPES[size].make, 0);
  const { api, stop } = await startChild<HitsReader>(new URL('reader.ts', import.meta.url), {
    load: origin.load,
  });
  await withFleet({ entrant, settings, origin, readers: 0, workers: 1 }, () =>
    api.fill(module, settings, size, keys, FILL_BURST),
  );
  origin.calls.length = 0;
  return {
    name,
    async sample(inFlight, durationMs) {
      const result = await api.sample(inFlight, durationMs);
      strictEqual(origin.calls.length, 0, `${name} missed while its hits were timed`);
      return result;
    },
    stop,
  };
}
