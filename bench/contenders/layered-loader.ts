import { Cluster, Redis } from 'ioredis';
import { Loader, RedisCache } from 'layered-loader';
import { type Contender, MEMORY_TIER_KEYS, type PlainCache } from '../harness/contender.js';
import { connectWith } from './client.js';
import { prefixOption } from './naming.js';

const STEM = 'product:';

/** No notifications, and a FIFO memory tier, which its manual names as the fastest. On ioredis 5, which it depends on. */
export default {
  async openReader(settings, load) {
    // Its types name a single server's client, but `get` sends only commands of one key.
    const redis = (await connectWith<Redis, Cluster>({ Redis, Cluster }, settings)) as Redis;
    const loader = new Loader<unknown>({
      inMemoryCache: settings.memoryTier
        ? { cacheType: 'fifo-map', ttlInMsecs: settings.ttlMs, maxItems: MEMORY_TIER_KEYS }
        : false,
      asyncCache: new RedisCache(redis, {
        ...prefixOption(settings),
        json: true,
        ttlInMsecs: settings.ttlMs,
        ttlLeftBeforeRefreshInMsecs: settings.refreshMs,
      }),
      // The read rejects too, so the default handler's log adds only work.
      loadErrorHandler() {},
      dataSourceGetOneFn: (key) => load(Number(key.slice(STEM.length))),
    });
    return { get: (id) => loader.get(`${STEM}${id}`), close: () => redis.quit() };
  },
} satisfies Contender<PlainCache>;
