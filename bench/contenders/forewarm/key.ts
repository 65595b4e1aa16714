import { z } from 'zod';
import { defineKey, defineOrigin } from '../../../dist/index.js';
import type { Settings } from '../../harness/contender.js';

/** Default settings, so no stale window. "Absent" lasts as long as a value, as it does for the others. */
export function productKey(
  { ttlMs, memoryTier, limits }: Omit<Settings, 'redisUrl' | 'prefix'>,
  tags?: () => string[],
) {
  const ttl = `${ttlMs}ms` as const;
  return defineKey('product:{id}', {
    params: z.object({ id: z.int() }),
    ttl,
    absentTtl: ttl,
    tags,
    ...(memoryTier && { local: true }),
    ...(limits && {
      wait: `${limits.deadlineMs}ms`,
      origin: defineOrigin('database', { concurrency: limits.concurrency }),
    }),
  });
}
