import type { Reader } from 'forewarm';
import type { Redis } from 'ioredis';
import { expect } from 'vitest';
import { eventually } from './eventually.js';

export const registryKey = (prefix: string) => `${prefix}:l:{copies}:registry`;

/** Spares a test the lease that the first write to a new prefix waits for holders of local copies. */
export async function settleHolderRegistry(redis: Redis, prefix: string): Promise<void> {
  const server = /run_id:(\w+)/.exec(await redis.info('server'))?.[1];
  await redis.hset(registryKey(prefix), { format: 1, server, settledAt: 0, sequence: 0 });
}

export async function localHits(reader: Reader): Promise<number> {
  const samples = (await reader.metrics()).matchAll(/^forewarm_local_hits_total\{.*\} (\d+)$/gm);
  return [...samples].reduce((sum, [, count]) => sum + Number(count), 0);
}

/** Repeats `read` until a local copy answers it, as it does once the reader has registered, and gives that answer. */
export async function untilLocal<T>(reader: Reader, read: () => Promise<T>): Promise<T> {
  return (await eventually(async () => {
    const before = await localHits(reader);
    const value = await read();
    expect(await localHits(reader), 'local hits').toBeGreaterThan(before);
    return value;
  })) as T;
}
