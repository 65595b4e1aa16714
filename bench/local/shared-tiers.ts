import { createReader, defineKey } from '../../dist/index.js';
import { FOREWARM_IOREDIS } from '../contenders/client.js';
import type { Load, Settings } from '../harness/contender.js';

/** One key, in a memory tier in front of Redis, with the library's own way of telling other processes of writes. */
export interface SharedTier {
  get(): Promise<unknown>;
  invalidate(): Promise<unknown>;
  close(): Promise<unknown>;
}

export const role = defineKey('role:{user}', { ttl: '1h', local: true });

async function forewarm({ redisUrl, prefix }: Settings): Promise<SharedTier> {
  const cache = createReader({ redis: redisUrl, prefix });
  const user = { user: 'ada' };
  return {
    get: () => cache.get(role, user),
    invalidate: () => cache.invalidate(role, user),
    close: () => cache.close(),
  };
}

async function bentoCache({ redisUrl, prefix, ttlMs }: Settings, load: Load): Promise<SharedTier> {
  const { BentoCache, bentostore } = await import('bentocache');
  const { memoryDriver } = await import('bentocache/drivers/memory');
  const { redisBusDriver, redisDriver } = await import('bentocache/drivers/redis');
  const { hostname, port } = new URL(redisUrl);
  const connection = { host: hostname, port: Number(port) };
  const store = bentostore()
    .useL1Layer(memoryDriver())
    .useL2Layer(redisDriver({ connection }))
    .useBus(redisBusDriver({ connection }));
  const bento = new BentoCache({ prefix, ttl: ttlMs, default: 'both', stores: { both: store } });
  return {
    get: () => bento.getOrSet({ key: 'role', factory: () => load(0) }),
    invalidate: () => bento.delete({ key: 'role' }),
    close: () => bento.disconnectAll(),
  };
}

async function layeredLoader({ redisUrl, prefix, ttlMs }: Settings, load: Load): Promise<SharedTier> {
  const { createNotificationPair, Loader, RedisCache } = await import('layered-loader');
  const { Redis } = FOREWARM_IOREDIS;
  const redis = new Redis(redisUrl);
  const { publisher, consumer } = createNotificationPair<unknown>({
    channel: prefix,
    publisherRedis: new Redis(redisUrl),
    consumerRedis: new Redis(redisUrl),
  });
  const loader = new Loader<unknown>({
    inMemoryCache: { cacheType: 'fifo-map', ttlInMsecs: ttlMs },
    asyncCache: new RedisCache(redis, { prefix, json: true, ttlInMsecs: ttlMs }),
    notificationPublisher: publisher,
    notificationConsumer: consumer,
    dataSourceGetOneFn: () => load(0),
  });
  await loader.init();
  return {
    get: () => loader.get('role'),
    invalidate: () => loader.invalidateCacheFor('role'),
    close: () => loader.close().then(() => redis.disconnect()),
  };
}

export const SHARED_TIERS = {
  Forewarm: forewarm,
  'BentoCache, bus': bentoCache,
  'layered-loader, notifications': layeredLoader,
} satisfies Record<string, (settings: Settings, load: Load) => Promise<SharedTier>>;

export type SharedTierName = keyof typeof SHARED_TIERS;
