import { strictEqual } from 'node:assert';
import { Redis } from 'ioredis';
import pMap from 'p-map';
import { pino } from 'pino';
import { median } from 'simple-statistics';
import { createReader, defineKey, type Key, type Reader } from '../../dist/index.js';
import { createWorker, defineHandler } from '../../dist/worker.js';
import { FOREWARM } from '../contenders/entrants.js';
import { range } from '../harness/plans.js';
import { type BenchOptions, compareInRounds, type Figures } from '../harness/rounds.js';
import { SHAPES } from '../harness/values.js';

const INPUTS = 50;
const HITS = 20_000;
const COLD_PAGES = 15;
const BULK_KEYS = 20_000;
const DEPENDANTS = 1000;

const options = { ttl: '1h', wait: '30s' } as const;
const product = defineKey('product:{id}', options);
const page = defineKey('page:{id}:{inputs}', options);
const card = defineKey('card:{id}', options);
const plain = defineKey('plain:{id}', options);

const idsOf = (prefix: string, count: number): { id: string }[] =>
  range(count).map((n) => ({ id: `${prefix}-${n}` }));

const handlers = [
  defineHandler(product, {
    loadMany(items) {
      for (const [index, item] of items.entries()) item.resolve(SHAPES['200 B'].make(index));
    },
  }),
  defineHandler(page, { load: ({ id, inputs }, ctx) => ctx.getMany(product, idsOf(id, Number(inputs))) }),
  defineHandler(card, {
    async loadMany(items, ctx) {
      const shared = await ctx.get(product, { id: 'shared' });
      for (const item of items) item.resolve(shared);
    },
  }),
];

export async function composition({ redisUrl, rounds }: BenchOptions): Promise<void> {
  console.log(
    'Values made from products of 200 B, whose origin answers at once. One process reads and loads.',
  );
  await compareInRounds([FOREWARM], rounds, async () => {
    const settings = { redis: redisUrl, logger: pino({ level: 'warn' }) };
    const [cache, worker, redis] = [
      createReader(settings),
      createWorker({ ...settings, handlers }),
      new Redis(redisUrl),
    ];
    try {
      await worker.start();
      return {
        ...(await hits(cache)),
        ...(await coldPages(cache, INPUTS)),
        ...(await coldPages(cache, 10 * INPUTS)),
        ...(await dependants(cache, DEPENDANTS)),
        ...(await dependants(cache, 10 * DEPENDANTS)),
        ...(await bulk(cache)),
      };
    } finally {
      await Promise.all([cache.close(), worker.stop()]);
      await redis.flushall();
      redis.disconnect();
    }
  });
}

async function elapsedMs(run: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await run();
  return performance.now() - start;
}

/** The two take turns, so that a change in the machine's speed meets both. */
async function hits(cache: Reader): Promise<Figures> {
  const params = { id: 'hit', inputs: `${INPUTS}` };
  await cache.set(plain, { id: 'hit' }, await cache.get(page, params));
  const microsPerHit = async (key: Key, keyParams: object): Promise<number> =>
    await elapsedMs(() => pMap(range(1000), () => cache.get(key, keyParams), { concurrency: 64 }));
  const [plainHits, composedHits]: [number[], number[]] = [[], []];
  for (const _ of range(HITS / 1000)) {
    plainHits.push(await microsPerHit(plain, { id: 'hit' }));
    composedHits.push(await microsPerHit(page, params));
  }
  return {
    [`A hit on a page of ${INPUTS} inputs, µs`]: median(composedHits),
    'A hit on the same value, stored by set, µs': median(plainHits),
  };
}

async function coldPages(cache: Reader, inputs: number): Promise<Figures> {
  const [direct, composed]: [number[], number[]] = [[], []];
  for (const n of range(COLD_PAGES)) {
    direct.push(await elapsedMs(() => cache.getMany(product, idsOf(`direct${inputs}x${n}`, inputs))));
    composed.push(await elapsedMs(() => cache.get(page, { id: `cold${inputs}x${n}`, inputs: `${inputs}` })));
  }
  return {
    [`A cold page of ${inputs} inputs, ms`]: median(composed),
    [`A cold getMany of ${inputs} keys, ms`]: median(direct),
  };
}

async function dependants(cache: Reader, count: number): Promise<Figures> {
  await cache.warm(card, idsOf('card', count));
  const invalidate = async (): Promise<void> =>
    strictEqual((await cache.invalidate(product, { id: 'shared' })).removed, count + 1);
  return { [`Invalidating an input of ${count} values, ms`]: await elapsedMs(invalidate) };
}

async function bulk(cache: Reader): Promise<Figures> {
  const keys = idsOf('bulk', BULK_KEYS);
  const measure = async (invalidate: () => Promise<unknown>): Promise<number> => {
    await pMap(keys, (params) => cache.set(plain, params, 1), { concurrency: 1024 });
    return elapsedMs(invalidate);
  };
  return {
    [`invalidateMany of ${BULK_KEYS} keys, ms`]: await measure(() => cache.invalidateMany(plain, keys)),
    [`${BULK_KEYS} calls of invalidate at once, ms`]: await measure(() =>
      Promise.all(keys.map((params) => cache.invalidate(plain, params))),
    ),
  };
}
