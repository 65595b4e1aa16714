import { Cluster, Redis } from 'ioredis';
import { Loader, RedisCache } from 'layered-loader';
import type { Contender, PlainCache } from '../harness/contender.js';
import { connectWith } from './client.js';
import { prefixOption } from './naming.js';

const STEM = 'product:';

/** Its Redis tier alone, on ioredis 5, which it depends on. */
export default {
  async openReader(settings, load) {
    // Its types name a single server's client, but `get` sends only commands of one key.
    const redis = (await connectWith<Redis, Cluster>({ Redis, Cluster }, settings)) as Redis;
    const loader = new Loader<unknown>({
      asyncCache: new RedisCache(redis, {
        ...prefixOption(settings),
        json: true,
        ttlInMsecs: settings.ttlMs,
        ttlLeftBeforeRefreshInMsecs: settings.refreshMs,
      }),
      dataSourceGetOneFn: (key) => load(Number(key.slice(STEM.length))),
    });
    return { get: (id) => loader.get(`${STEM}${id}`), close: () => redis.quit() };
  },
} satisfies Contender<PlainCache>;
