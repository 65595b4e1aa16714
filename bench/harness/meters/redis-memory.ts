import type { Redis } from 'ioredis';
import { redisInfo } from './cpu.js';

/** Empties the server, and gives the bytes that this freed. */
export async function flush(redis: Redis): Promise<number> {
  const full = await usedBytes(redis);
  await redis.flushall('SYNC');
  return full - (await usedBytes(redis));
}

/** Less the clients' buffers, which come and go by themselves. */
export async function usedBytes(redis: Redis): Promise<number> {
  return (await redisInfo(redis, 'used_memory')) - (await redisInfo(redis, 'mem_clients_normal'));
}
