import { z } from 'zod';
import { defineKey } from '../../../dist/index.js';

/** Default settings, so no stale window. "Absent" lasts as long as a value, as it does for the others. */
export function productKey(ttlMs: number, tags?: () => string[]) {
  const ttl = `${ttlMs}ms` as const;
  return defineKey('product:{id}', { params: z.object({ id: z.int() }), ttl, absentTtl: ttl, tags });
}
