import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { isEntryKey } from '../../src/redis/names.js';
import type { Peer } from '../contenders/field.js';
import { LONG_TTL_MS, startFilled } from '../harness/hits/hits.js';
import { flush, usedBytes } from '../harness/meters/redis-memory.js';
import { coldSettings } from '../harness/private-redis.js';
import type { Result } from '../harness/report/results.js';
import type { Figures } from '../harness/rounds.js';
import type { Size } from '../harness/values.js';

export const ENTRIES = 10_000;
export const OWN_PREFIX = 'Bytes, default prefix';
export const EQUAL_PREFIX = 'Bytes, equal prefix';
export const MIXED_SIZES = 'Bytes, 150 to 250 B';
const BOOKKEEPING = 'Bookkeeping beside, KB in all';
const SETTLE_MS = 3500;

/** Redis memory per entry, key included. It hardly varies, so one round does. */
export async function weigh(peers: Peer[], redisUrl: string, redis: Redis): Promise<Result[]> {
  const settings = coldSettings(redisUrl, LONG_TTL_MS);
  const cases: [label: string, prefix: string, size: Size][] = [
    [OWN_PREFIX, '', '200 B'],
    [EQUAL_PREFIX, settings.prefix, '200 B'],
    // Redis's allocator rounds by 32 bytes, so at any one size a byte can decide.
    [MIXED_SIZES, settings.prefix, '150 to 250 B'],
  ];
  const results: Result[] = [];
  await flush(redis);
  for (const peer of peers) {
    console.error(`Memory: ${peer.name}`);
    const figures: Figures = {};
    let bookkeeping = 0;
    for (const [label, prefix, size] of cases) {
      const reader = await startFilled(
        peer,
        { ...settings, prefix, client: peer.clients?.[0] },
        size,
        ENTRIES,
      );
      await reader.stop();
      if (peer.hasWorkers) {
        await settle(redis);
        bookkeeping = await dropBookkeeping(redis);
      }
      figures[label] = (await flush(redis)) / ENTRIES;
    }
    results.push({
      name: peer.name,
      peer: peer.name,
      figures: [{ ...figures, [BOOKKEEPING]: bookkeeping / 1000 }],
    });
  }
  return results;
}

/** A load's state outlives it by a moment, and is no part of what an entry costs to keep. */
async function settle(redis: Redis): Promise<void> {
  await sleep(SETTLE_MS);
  // Redis frees an expired key when a scan meets it.
  await redis.scanStream({ count: 1000 }).toArray();
}

/** Deletes Forewarm's queues and statistics, which do not grow with the entries, and gives the bytes freed. */
async function dropBookkeeping(redis: Redis): Promise<number> {
  const others = (await redis.keys('*')).filter((key) => !isEntryKey(key));
  const before = await usedBytes(redis);
  await redis.del(others);
  return before - (await usedBytes(redis));
}
