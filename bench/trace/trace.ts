import { readTrace } from '../../scripts/demo/trace.js';
import { FIELD, installLibraries } from '../contenders/field.js';
import type { Plan } from '../harness/drive.js';
import { withFleet } from '../harness/fleet.js';
import { countingOrigin } from '../harness/origin.js';
import { deal, planReads, range } from '../harness/plans.js';
import { coldSettings } from '../harness/private-redis.js';
import { printResults } from '../harness/report/results.js';
import { assertAllRight, summarise } from '../harness/report/summary.js';
import { type BenchOptions, measureInRounds } from '../harness/rounds.js';
import { SHAPES } from '../harness/values.js';
import { watchMachine } from './machine.js';
import { countWaits } from './waits.js';

export const TRACE_DEFAULTS = { reads: 14_000, rate: 1000 };
const READERS = 4;
const TTL_MS = 5000;
const REFRESH_MS = 1000;
const ORIGIN_MS = 10;
const WARM_UP_READS = 1000;
/** Above every id that a trace may hold. */
const WARM_UP_ID = 2 ** 31;
const { make } = SHAPES['200 B'];

export async function trace(options: BenchOptions): Promise<void> {
  const { redisUrl, rounds, reads = TRACE_DEFAULTS.reads, rate = TRACE_DEFAULTS.rate } = options;
  const whole = await readTrace(options.trace as string);
  const ids = whole.slice(0, reads);
  console.log(
    `With ${installLibraries()}.\nThe first ${ids.length} of ${whole.length} reads, over ${new Set(ids).size} keys, ` +
      `from cold, dealt to ${READERS} reader processes at a synthetic ${rate} reads/s in all. ` +
      `The origin takes ${ORIGIN_MS} ms. No value is served once it is ${TTL_MS} ms old, and each library ` +
      `refreshes in the background when read in the last ${REFRESH_MS} ms of that. Forewarm has its defaults and one worker.`,
  );
  const plan = (all: number[]): Plan[] =>
    deal(all, READERS).map((hand) => ({
      ...planReads(hand, { perSecond: rate / READERS }, make),
      valuesOnly: true,
    }));
  const warmUp = plan(range(Math.min(WARM_UP_READS, ids.length)).map((turn) => WARM_UP_ID + (turn % 499)));

  const samples = await measureInRounds(FIELD, rounds, (entrant) => {
    const settings = {
      ...coldSettings(redisUrl, TTL_MS),
      refreshMs: REFRESH_MS,
      client: entrant.clients?.[0],
    };
    const origin = countingOrigin(make, ORIGIN_MS);
    return withFleet({ entrant, settings, origin, readers: READERS, workers: 1 }, async (fleet) => {
      assertAllRight(entrant.name, await fleet.run(warmUp));
      const busyPercent = watchMachine();
      const run = await fleet.run(plan(ids));
      const busy = busyPercent();
      assertAllRight(entrant.name, run);
      const { loads, peakLoads, peakLoadsOfOneKey, p50Ms, p999Ms } = summarise(run, 0);
      return {
        'Origin calls': loads,
        'Most at once': peakLoads,
        'Of one key': peakLoadsOfOneKey,
        'Reads that waited': countWaits(run),
        'Median, ms': p50Ms,
        'p99.9, ms': p999Ms,
        'Machine busy, %': Math.round(busy),
      };
    });
  });
  printResults(
    `Rounds: ${rounds}. A read waited if an origin call for its key ended while it ran.`,
    [...samples].map(([{ name }, figures]) => ({ name, figures })),
  );
}
