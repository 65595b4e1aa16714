import { Redis } from 'ioredis';
import { FOREWARM } from '../contenders/entrants.js';
import { installLibraries, LIBRARIES } from '../contenders/field.js';
import { FILL_BURST, IN_FLIGHT, KEYS } from '../harness/hits/hits.js';
import { printResults } from '../harness/report/results.js';
import { type BenchOptions, choose } from '../harness/rounds.js';
import { LARGE_SHAPES, type Size } from '../harness/values.js';
import { race } from '../peers/speed.js';
import { printTargets, type Target } from '../peers/targets.js';

const SAMPLE_MS = 300;
const BUSY = `Hits/s, ${IN_FLIGHT} in flight`;

/** Hits of about 11 KB in each ordinary shape, beside the libraries. */
export async function shapes(options: BenchOptions): Promise<void> {
  console.log(`With ${installLibraries()}.`);
  console.log(`Hits are over ${KEYS} keys, which were filled by ${FILL_BURST} misses at a time.\n`);
  const sizes = (['11 KB', ...Object.keys(LARGE_SHAPES)] as Size[]).map((name) => ({ name }));
  const redis = new Redis(options.redisUrl);
  try {
    const targets: Target[] = [];
    for (const { name: size } of options.only ? choose(sizes, options.only) : sizes) {
      const results = await race([FOREWARM, ...LIBRARIES], size, options, async ({ sample }) => ({
        [BUSY]: (await sample(IN_FLIGHT, SAMPLE_MS)).perSecond,
      }));
      printResults(size, results);
      targets.push({ work: size, results, label: BUSY, rivals: LIBRARIES, ratio: { atLeast: 3 } });
      await redis.flushall();
    }
    printTargets(targets);
  } finally {
    redis.disconnect();
  }
}
