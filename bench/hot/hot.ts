import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import ms from 'ms';
import { definitionOf } from '../../dist/keys/key.js';
import { TopKeys } from '../../dist/observability/top-keys.js';
import type { Connection } from '../../dist/redis/connection.js';
import { Names } from '../../dist/redis/names.js';
import { readTrace } from '../../scripts/demo/trace.js';
import { FOREWARM, UNCOUNTED } from '../contenders/entrants.js';
import { productKey } from '../contenders/forewarm/key.js';
import type { Settings } from '../harness/contender.js';
import { withFleet } from '../harness/fleet.js';
import { compareHits } from '../harness/hits/hits.js';
import { countingOrigin } from '../harness/origin.js';
import { deal, planReads } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { assertAllRight } from '../harness/report/summary.js';
import { type BenchOptions, compareInRounds } from '../harness/rounds.js';
import { SHAPES } from '../harness/values.js';
import { compareTiers } from '../local/local.js';

const TOP = 10;
const READERS = 4;
/** For each reader. At a fixed rate, the misses of a cold start would overload a small machine. */
const IN_FLIGHT = 16;
const FLUSHED_MS = 1200;
/** Long enough to include the flushes, and for the sampling to fit itself to the rate. */
const SAMPLE_MS = 2000;
const { make } = SHAPES['200 B'];

/** With a trace, how well the hottest keys are found. Without one, what counting costs. */
export async function hot(options: BenchOptions): Promise<void> {
  if (options.trace !== undefined) return replay(await readTrace(options.trace), options);
  await compareHits([FOREWARM, UNCOUNTED], '200 B', options, SAMPLE_MS);
  await compareTiers(
    ['Forewarm', 'Forewarm, uncounted'],
    'a plain value',
    { lifeMs: ms('1m'), sampleMs: SAMPLE_MS },
    options,
  );
}

async function replay(ids: number[], { redisUrl, rounds }: BenchOptions): Promise<void> {
  console.log(
    `${ids.length} reads, dealt in turn to ${READERS} reader processes with ${IN_FLIGHT} in flight each, from cold.`,
  );
  const hottest = hottestOf(ids);
  const plans = deal(ids, READERS).map((hand) => planReads(hand, { inFlight: IN_FLIGHT }, make));
  await compareInRounds([FOREWARM], rounds, (entrant) => {
    const settings = coldSettings(redisUrl, ms('1h'));
    const origin = countingOrigin(make, 0);
    return withFleet({ entrant, settings, origin, readers: READERS, workers: 1 }, async (fleet) => {
      assertAllRight(entrant.name, await fleet.run(plans));
      await sleep(FLUSHED_MS);
      const found = await topNames(settings);
      return {
        [`Found, of the ${hottest.length} hottest`]: hottest.filter((id) => found.includes(`product:${id}`))
          .length,
      };
    });
  });
}

function hottestOf(ids: number[]): number[] {
  const counts = new Map<number, number>();
  for (const id of ids) counts.set(id, (counts.get(id) ?? 0) + 1);
  return [...counts]
    .sort(([, a], [, b]) => b - a)
    .slice(0, TOP)
    .map(([id]) => id);
}

async function topNames({ redisUrl, prefix, ttlMs }: Settings): Promise<string[]> {
  const redis = new Redis(redisUrl);
  const topKeys = new TopKeys({ run: (command) => command(redis) } as Connection, new Names(prefix));
  const top = await topKeys
    .top(definitionOf(productKey({ ttlMs })).slug, 'reads', { limit: TOP })
    .finally(() => redis.disconnect());
  return top.map(({ name }) => name);
}
