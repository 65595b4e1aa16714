import { AHEAD, CACHE_ASIDE, FOREWARM, INLINE_PER } from '../contenders/entrants.js';
import type { Entrant } from '../harness/contender.js';
import { type Fleet, type Run, withFleet } from '../harness/fleet.js';
import { countingOrigin } from '../harness/origin.js';
import { type HotLoad, hotIds, planReads } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { assertAllRight, summarise } from '../harness/report/summary.js';
import { type BenchOptions, compareInRounds } from '../harness/rounds.js';
import { SHAPES } from '../harness/values.js';

const LOAD: HotLoad = { readers: 8, perSecond: 500, keys: 5, seconds: 15 };
export const WORKERS = 2;
const TTL_MS = 3000;
const ORIGIN_MS = 200;
export const WARM_UP_MS = 1000;

export function describeFleet(): void {
  const { readers, perSecond, keys, seconds } = LOAD;
  console.log(
    `${readers} reader processes at ${perSecond} reads/s each, ${keys} hot keys, a TTL of ${TTL_MS} ms, ` +
      `a ${ORIGIN_MS} ms origin, no stale window, ${seconds} s. Warm: after the first ${WARM_UP_MS} ms.`,
  );
}

/** Runs the load from cold, with `meanwhile` beside it, and throws if any read goes wrong. */
export async function runFleet(
  entrant: Entrant,
  redisUrl: string,
  meanwhile?: (fleet: Fleet, reading: Promise<Run>) => Promise<void>,
): Promise<Run> {
  const { readers, perSecond } = LOAD;
  const { make } = SHAPES['200 B'];
  const plans = hotIds(LOAD).map((ids) => planReads(ids, { perSecond }, make));
  const settings = coldSettings(redisUrl, TTL_MS);
  const origin = countingOrigin(make, ORIGIN_MS);
  const [run] = await withFleet({ entrant, settings, origin, readers, workers: WORKERS }, (members) => {
    const reading = members.run(plans);
    return Promise.all([reading, meanwhile?.(members, reading)]);
  });
  assertAllRight(entrant.name, run);
  return run;
}

export async function fleet({ redisUrl, rounds }: BenchOptions): Promise<void> {
  const { keys, seconds } = LOAD;
  describeFleet();
  await compareInRounds([CACHE_ASIDE, INLINE_PER, FOREWARM, AHEAD], rounds, async (entrant) => {
    const run = await runFleet(entrant, redisUrl);
    const summary = summarise(run, WARM_UP_MS);
    const ttls = (seconds * 1000) / TTL_MS;
    return {
      'Loads per key from cold': summary.coldLoads / keys,
      'Loads per key per TTL, whole run': summary.loads / keys / ttls,
      'Loads per key per TTL, warm':
        (summary.loads - summary.coldLoads) / keys / (ttls - WARM_UP_MS / TTL_MS),
      'Most loads of one key at once': summary.peakLoadsOfOneKey,
      'Reads that waited, warm': summary.waited,
      'Median read, warm, ms': summary.p50Ms,
      'p99.9 read, warm, ms': summary.p999Ms,
    };
  });
}
