import { z } from 'zod';
import { createReader, defineKey } from '../../dist/index.js';
import { stopCounting } from '../contenders/forewarm/stop-counting.js';
import { stopMetering } from '../contenders/forewarm/stop-metering.js';
import type { Settings } from '../harness/contender.js';
import type { Case, Product } from './cases.js';

/** Builds the key from an id, and reads it. */
export type Read = (id: number) => Promise<Product | undefined> | Product;

/** `settings.ttlMs` is how long a copy lives in memory. */
type Open = (subject: Case, ids: number[], settings: Settings) => Promise<Read>;

/** Copies that live this long are Forewarm's `local: true`. */
export const HOUR_MS = 3_600_000;
const SHOP = 'north';

function paramEncoder({ twoFields }: Case): (id: number) => string {
  return twoFields ? (id) => `product:${SHOP}:${id}` : (id) => `product:${id}`;
}

const map: Open = async (subject, ids) => {
  const keyOf = paramEncoder(subject);
  const values = new Map(ids.map((id) => [keyOf(id), subject.make(id)]));
  return async (id) => values.get(keyOf(id));
};

/** The limit for a cache that spells no key. */
const mapById: Open = async (subject, ids) => {
  const values = new Map(ids.map((id) => [id, subject.make(id)]));
  return async (id) => values.get(id);
};

/** Its manual names the FIFO caches as the fastest, and `getInMemoryOnly` as the way to save the promise. */
function layeredLoader(cacheType: 'fifo-map' | 'fifo-object', through: 'get' | 'getInMemoryOnly'): Open {
  return async (subject, ids, { ttlMs }) => {
    const { Loader } = await import('layered-loader');
    const keyOf = paramEncoder(subject);
    const loader = new Loader<Product>({
      inMemoryCache: { cacheType, ttlInMsecs: ttlMs, maxItems: 2 * ids.length },
      dataSourceGetOneFn: async (key) => subject.make(Number(key.split(':').at(-1))),
    });
    if (through === 'get') return (id) => loader.get(keyOf(id)) as Promise<Product>;
    return (id) => loader.getInMemoryOnly(keyOf(id)) || (loader.getAsyncOnly(keyOf(id)) as Promise<Product>);
  };
}

const forewarm: Open = async ({ make, twoFields }, ids, { redisUrl, prefix, ttlMs }) => {
  const cache = createReader({ redis: redisUrl, prefix });
  const options = {
    ttl: '1h',
    local: ttlMs >= HOUR_MS || (`${ttlMs}ms` as const),
    value: z.custom<Product>(),
  } as const;
  const id = z.number().int();
  if (twoFields) {
    const key = defineKey('product:{shop}:{id}', { ...options, params: z.object({ shop: z.string(), id }) });
    await Promise.all(ids.map((id) => cache.set(key, { shop: SHOP, id }, make(id))));
    return (id) => cache.get(key, { shop: SHOP, id });
  }
  const key = defineKey('product:{id}', { ...options, params: z.object({ id }) });
  await Promise.all(ids.map((id) => cache.set(key, { id }, make(id))));
  return (id) => cache.get(key, { id });
};

export const TIERS = {
  'Map by id': mapById,
  'Map by key': map,
  'fifo-map, get': layeredLoader('fifo-map', 'get'),
  'fifo-object, get': layeredLoader('fifo-object', 'get'),
  'fifo-map, sync': layeredLoader('fifo-map', 'getInMemoryOnly'),
  'fifo-object, sync': layeredLoader('fifo-object', 'getInMemoryOnly'),
  Forewarm: forewarm,
  'Forewarm, uncounted': (...args) => {
    stopCounting();
    return forewarm(...args);
  },
  'Forewarm, no metrics': (...args) => {
    stopMetering();
    return forewarm(...args);
  },
} satisfies Record<string, Open>;

export type TierName = keyof typeof TIERS;
