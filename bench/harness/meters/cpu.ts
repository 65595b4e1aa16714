import type { Redis } from 'ioredis';

/** This process's CPU time, user and system. */
export function ownCpuUs(): number {
  const { user, system } = process.cpuUsage();
  return user + system;
}

export async function redisInfo(redis: Redis, field: string): Promise<number> {
  return Number(new RegExp(`^${field}:(.*)`, 'm').exec(await redis.info())?.[1]);
}

export async function redisCpuUs(redis: Redis): Promise<number> {
  return 1e6 * ((await redisInfo(redis, 'used_cpu_user')) + (await redisInfo(redis, 'used_cpu_sys')));
}
