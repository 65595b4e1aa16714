import { Loader, RedisCache } from 'layered-loader';
import { type Contender, MEMORY_TIER_KEYS, type PlainCache } from '../harness/contender.js';
import { connect } from './client.js';
import { prefixOption } from './naming.js';

const STEM = 'product:';

/**
 * No notifications, and a FIFO memory tier, which its manual names as the fastest. It asks for ioredis 6, so it is
 * handed Forewarm's, and loads none itself. The override in package.json lets it install beside bentocache's ioredis 5.
 */
export default {
  async openReader(settings, load) {
    const redis = await connect(settings);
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
