import { strictEqual } from 'node:assert';
import { Redis } from 'ioredis';
import pMap from 'p-map';
import { createReader, defineKey } from '../../dist/index.js';
import { FOREWARM, TAGGED } from '../contenders/entrants.js';
import { compareHits } from '../harness/hits/hits.js';
import { range } from '../harness/plans.js';
import { type BenchOptions, compareInRounds, type Figures } from '../harness/rounds.js';
import { SHAPES } from '../harness/values.js';

const KEYS = 100_000;
const SLOW_MICROS = 500;

const product = defineKey('product:{id}', { ttl: '1h', tags: () => ['shop:1'] });

export async function tags(options: BenchOptions): Promise<void> {
  console.log(`One invalidateTag over ${KEYS} keys of 200 B.`);
  await compareInRounds([FOREWARM], options.rounds, () => clearTag(options.redisUrl));
  await compareHits([FOREWARM, TAGGED], '200 B', options);
}

async function clearTag(redisUrl: string): Promise<Figures> {
  const redis = new Redis(redisUrl);
  const cache = createReader({ redis: redisUrl });
  const countEntries = async (): Promise<number> => (await redis.keys('*{product:*:1')).length;
  try {
    await pMap(range(KEYS), (id) => cache.set(product, { id: `${id}` }, SHAPES['200 B'].make(id)), {
      concurrency: 1024,
    });
    strictEqual(await countEntries(), KEYS);
    await redis.config('SET', 'slowlog-log-slower-than', SLOW_MICROS, 'slowlog-max-len', KEYS);
    await redis.slowlog('RESET');

    const start = performance.now();
    await cache.invalidateTag('shop:1');
    const elapsedMs = performance.now() - start;

    const slow = (await redis.slowlog('GET', KEYS)) as [id: number, at: number, micros: number][];
    strictEqual(await countEntries(), 0);
    return {
      'invalidateTag, ms': elapsedMs,
      'Slowest Redis command, ms': Math.max(SLOW_MICROS, ...slow.map(([, , micros]) => micros)) / 1000,
    };
  } finally {
    await cache.close();
    await redis.flushall();
    redis.disconnect();
  }
}
