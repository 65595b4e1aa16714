import { BentoCache, bentostore } from 'bentocache';
import { redisDriver } from 'bentocache/drivers/redis';
import { Cluster, Redis } from 'ioredis';
import type { Contender, PlainCache } from '../harness/contender.js';
import { connectWith } from './client.js';
import { prefixOption } from './naming.js';

/** One Redis layer and no bus, on ioredis 5, which it asks for. */
export default {
  async openReader(settings, load) {
    const { ttlMs, refreshMs = 0 } = settings;
    const connection = await connectWith<Redis, Cluster>({ Redis, Cluster }, settings);
    const bento = new BentoCache({
      ...prefixOption(settings),
      ttl: ttlMs - refreshMs,
      // A grace period counts from the write. With the default timeout of 0, graced values are served at once.
      grace: refreshMs > 0 && ttlMs,
      default: 'redis',
      stores: { redis: bentostore().useL2Layer(redisDriver({ connection })) },
    });
    const cache = bento.use('redis');
    return {
      get: (id) => cache.getOrSet({ key: `product:${id}`, factory: () => load(id) }),
      close: () => bento.disconnectAll(),
    };
  },
} satisfies Contender<PlainCache>;
