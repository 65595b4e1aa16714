import ms from 'ms';
import pMap from 'p-map';
import { type Child, startChild } from '../scripts/load/children.js';
import type { Entrant } from '../scripts/load/contender.js';
import { CACHE_ASIDE, FOREWARM } from '../scripts/load/entrants.js';
import { withFleet } from '../scripts/load/fleet.js';
import { countingOrigin } from '../scripts/load/origin.js';
import { coldSettings } from '../scripts/load/private-redis.js';
import { INLINE_PER, UNPIPELINED } from './entrants.js';
import type { HitsReader } from './hits-reader.js';
import { type BenchOptions, compareInRounds } from './rounds.js';
import { SHAPES, type Size } from './values.js';

const KEYS = 5000;
const IN_FLIGHT = 256;
const SAMPLE_MS = 500;
const ENTRANTS = [CACHE_ASIDE, UNPIPELINED, INLINE_PER, FOREWARM];

interface Subject extends Child<HitsReader> {
  name: string;
}

export async function hits(options: BenchOptions): Promise<void> {
  console.log('Cache-aside is ioredis GET and JSON.parse with auto-pipelining.');
  for (const size of Object.keys(SHAPES) as Size[]) await compareHits(ENTRANTS, size, options);
}

export async function compareHits(
  entrants: Entrant[],
  size: Size,
  { redisUrl, rounds }: BenchOptions,
  sampleMs = SAMPLE_MS,
): Promise<void> {
  console.log(`Hits per second over ${KEYS} keys of ${size}, each contender in its own process.`);
  const subjects = await pMap(entrants, (entrant) => prepare(entrant, redisUrl, size), { concurrency: 1 });
  await compareInRounds(subjects, rounds, async ({ api }) => ({
    [`${IN_FLIGHT} in flight`]: await api.hitsPerSecond(IN_FLIGHT, sampleMs),
    'One at a time': await api.hitsPerSecond(1, SAMPLE_MS),
  }));
  await Promise.all(subjects.map((subject) => subject.stop()));
}

/** Starts a reader whose keys are all cached and whose code is warm. Workers are gone by then. */
async function prepare(entrant: Entrant, redisUrl: string, size: Size): Promise<Subject> {
  const settings = coldSettings(redisUrl, ms('1h'));
  const origin = countingOrigin(SHAPES[size].make, 0);
  const reader = await startChild<HitsReader>(new URL('hits-reader.ts', import.meta.url), {
    load: origin.load,
  });
  await withFleet({ entrant, settings, origin, readers: 0, workers: 1 }, () =>
    reader.api.fill(entrant.module, settings, size, KEYS),
  );
  await reader.api.hitsPerSecond(IN_FLIGHT, SAMPLE_MS);
  return { name: entrant.name, ...reader };
}
