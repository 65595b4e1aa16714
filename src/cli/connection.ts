import { ForewarmError } from '../errors.js';
import { withTlsOf } from '../redis/address.js';
import type { ConnectionOptions } from '../settings.js';
import type { RedisFlags } from './options.js';

type Whereabouts = Pick<ConnectionOptions, 'redis' | 'queueRedis' | 'credentials' | 'prefix'>;

/** Flags and the environment beat what the entry file says, but keep its TLS options. An empty variable counts as unset. */
export function connectionOf(flags: RedisFlags, entry: Partial<Whereabouts> = {}): Whereabouts {
  const redis = flags.redis ? withTlsOf(flags.redis, entry.redis) : entry.redis;
  if (!redis) {
    throw new ForewarmError('INVALID_CONFIG', 'No Redis was named. Set REDIS_URL or pass --redis <url>');
  }
  const queueRedis = flags.queueRedis ? withTlsOf(flags.queueRedis, entry.queueRedis) : entry.queueRedis;
  return { redis, queueRedis, credentials: entry.credentials, prefix: flags.prefix || entry.prefix };
}
