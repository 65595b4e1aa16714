import { ForewarmError } from '../errors.js';
import type { ConnectionOptions } from '../settings.js';
import type { RedisFlags } from './options.js';

type Whereabouts = Pick<ConnectionOptions, 'redis' | 'queueRedis' | 'prefix'>;

/** Flags and the environment beat what the entry file says. An empty variable counts as unset. */
export function connectionOf(flags: RedisFlags, entry: Partial<Whereabouts> = {}): Whereabouts {
  const redis = flags.redis || entry.redis;
  if (!redis) {
    throw new ForewarmError('INVALID_CONFIG', 'No Redis was named. Set REDIS_URL or pass --redis <url>');
  }
  return { redis, queueRedis: flags.queueRedis || entry.queueRedis, prefix: flags.prefix || entry.prefix };
}
