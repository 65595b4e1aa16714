import ms from 'ms';
import { quantile } from 'simple-statistics';
import { CACHE_ASIDE, FOREWARM } from '../contenders/entrants.js';
import type { Entrant } from '../harness/contender.js';
import { type Fleet, withFleet } from '../harness/fleet.js';
import { countingOrigin } from '../harness/origin.js';
import { planReads, range } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { assertAllRight } from '../harness/report/summary.js';
import { type BenchOptions, compareInRounds } from '../harness/rounds.js';
import { SHAPES } from '../harness/values.js';

const READS = 300;
const ORIGIN_MS = 2;
// Long enough for the worker to go idle, so that each read pays for waking it.
const PAUSE_MS = 3;
const { make } = SHAPES['200 B'];

export async function cold({ redisUrl, rounds }: BenchOptions): Promise<void> {
  console.log(
    `One reader process reads ${READS} keys that were never cached, ${PAUSE_MS} ms apart, from a ${ORIGIN_MS} ms origin, ` +
      'after as many untimed. Each figure is the time of a read less that of its own handler.',
  );
  await compareInRounds([CACHE_ASIDE, FOREWARM], rounds, (entrant) => {
    const settings = coldSettings(redisUrl, ms('1h'));
    const origin = countingOrigin(make, ORIGIN_MS);
    return withFleet({ entrant, settings, origin, readers: 1, workers: 1 }, async (fleet) => {
      await overheads(entrant, fleet, range(READS));
      const timed = await overheads(entrant, fleet, range(READS, READS));
      return {
        'Median, ms': quantile(timed, 0.5),
        'p90, ms': quantile(timed, 0.9),
        'p99, ms': quantile(timed, 0.99),
      };
    });
  });
}

async function overheads({ name }: Entrant, fleet: Fleet, ids: number[]): Promise<number[]> {
  const run = await fleet.run([planReads(ids, { inFlight: 1, pauseMs: PAUSE_MS }, make)]);
  assertAllRight(name, run);
  const loadMs = await fleet.loadTimes();
  return run.reads.map(({ id, latencyMs }) => latencyMs - (loadMs.get(id) as number));
}
