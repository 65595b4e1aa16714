import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { stateKey } from '../../src/store/names.js';
import type { FaultContext } from './run.js';

const PATTERN = 'evicted';
const EVERY_MS = 50;

/**
 * Evicts one pattern's leases again and again, on a standalone Redis. Without a lost lease no commit
 * ever needs its token. The other patterns keep theirs, so that no overlap is excused there.
 */
export function evictLeases(url: string): (context: FaultContext) => Promise<void> {
  return async ({ signal, losingLeases }) => {
    const redis = new Redis(url);
    try {
      while (!signal.aborted) {
        const names = await redis.keys(stateKey(`*{*${PATTERN}:*`));
        if (names.length > 0) await losingLeases(() => redis.del(names), PATTERN);
        await sleep(EVERY_MS);
      }
    } finally {
      redis.disconnect();
    }
  };
}
