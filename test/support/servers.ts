import { Redis } from 'ioredis';
import { type RedisOptions, startRedis } from '../../scripts/redis-server.js';
import type { Rig } from './rig.js';

/** One more Redis, which ends with the test, and a client for looking behind the product's back. */
export async function extraRedis(rig: Rig, options?: RedisOptions) {
  const server = await startRedis(options);
  const client = new Redis(server.url).on('error', () => {});
  const stop = () => {
    client.disconnect();
    return server.stop();
  };
  rig.onClose(stop);
  return { ...server, client, stop };
}

/** A number from `INFO`, such as `used_memory` or `cmdstat_mget`, which gives the calls. */
export async function statistic(redis: Redis, name: string): Promise<number> {
  const info = await redis.info('everything');
  return Number(new RegExp(`^${name}:(?:calls=)?(\\d+)`, 'm').exec(info)?.[1] ?? 0);
}
