import { BentoCache, bentostore } from 'bentocache';
import { memoryDriver } from 'bentocache/drivers/memory';
import { redisDriver } from 'bentocache/drivers/redis';
import { Cluster, Redis } from 'ioredis';
import { type Contender, MEMORY_TIER_KEYS, type PlainCache } from '../harness/contender.js';
import { connectWith } from './client.js';
import { prefixOption } from './naming.js';

/**
 * No bus, which is its cheapest setting, and ioredis 5, which it asks for. The memory layer serialises:
 * with `serialize: false`, a value that it has copied from Redis throws at the next read.
 */
export default {
  async openReader(settings, load) {
    const { ttlMs, refreshMs = 0 } = settings;
    const connection = await connectWith<Redis, Cluster>({ Redis, Cluster }, settings);
    const store = bentostore().useL2Layer(redisDriver({ connection }));
    if (settings.memoryTier) store.useL1Layer(memoryDriver({ maxItems: MEMORY_TIER_KEYS }));
    const bento = new BentoCache({
      ...prefixOption(settings),
      ttl: ttlMs - refreshMs,
      // A grace period counts from the write. With the default timeout of 0, graced values are served at once.
      grace: refreshMs > 0 && ttlMs,
      default: 'redis',
      stores: { redis: store },
    });
    const cache = bento.use('redis');
    return {
      get: (id) => cache.getOrSet({ key: `product:${id}`, factory: () => load(id) }),
      close: () => bento.disconnectAll(),
    };
  },
} satisfies Contender<PlainCache>;
