import { Redis, type Result } from 'ioredis';
import type { Contender } from '../../scripts/load/contender.js';

declare module 'ioredis' {
  interface RedisCommander<Context> {
    readWithTtl(key: string): Result<[stored: string | null, leftMs: number], Context>;
  }
}

const READ_WITH_TTL = "return { redis.call('GET', KEYS[1]), redis.call('PTTL', KEYS[1]) }";
const BETA = 1;

/** XFetch as published: the reader that the check chooses recomputes, and waits for that itself. */
export default {
  async openReader({ redisUrl, prefix, ttlMs }, load) {
    const scripts = { readWithTtl: { lua: READ_WITH_TTL, numberOfKeys: 1, readOnly: true } };
    const redis = new Redis(redisUrl, { enableAutoPipelining: true, scripts });
    await redis.ping();
    return {
      async read(id) {
        const key = `${prefix}:product:${id}`;
        const [stored, leftMs] = await redis.readWithTtl(key);
        if (stored !== null) {
          const { value, deltaMs } = JSON.parse(stored) as { value?: unknown; deltaMs: number };
          if (-deltaMs * BETA * Math.log(Math.random()) < leftMs) return { value, waited: false };
        }
        const start = performance.now();
        const value = await load(id);
        await redis.set(key, JSON.stringify({ value, deltaMs: performance.now() - start }), 'PX', ttlMs);
        return { value, waited: true };
      },
      close: () => redis.quit(),
    };
  },
} satisfies Contender;
