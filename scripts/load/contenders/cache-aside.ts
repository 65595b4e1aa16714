import { Redis } from 'ioredis';
import type { Contender } from '../contender.js';

/** `GET` and `JSON.parse`; whoever misses calls the origin and stores the result. */
export function cacheAside(options: { enableAutoPipelining: boolean }): Contender {
  return {
    async openReader({ redisUrl, prefix, ttlMs }, load) {
      const redis = new Redis(redisUrl, options);
      await redis.ping();
      return {
        async read(id) {
          const key = `${prefix}:product:${id}`;
          const stored = await redis.get(key);
          if (stored !== null) return { value: JSON.parse(stored) ?? undefined, waited: false };
          const value = await load(id);
          await redis.set(key, JSON.stringify(value ?? null), 'PX', ttlMs);
          return { value, waited: true };
        },
        close: () => redis.quit(),
      };
    },
  };
}

export default cacheAside({ enableAutoPipelining: true });
