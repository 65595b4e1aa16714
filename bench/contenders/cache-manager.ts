import KeyvRedis from '@keyv/redis';
import KeyvValkey from '@keyv/valkey';
import { type CreateCacheOptions, createCache } from 'cache-manager';
import { Cluster, Redis } from 'iovalkey';
import { Keyv } from 'keyv';
import type { Contender, PlainCache, Settings } from '../harness/contender.js';
import { clusterNodes, connectWith } from './client.js';
import { keyStem } from './naming.js';

async function openStore(settings: Settings) {
  if (settings.client !== 'node-redis') {
    const client = await connectWith<Redis, Cluster>({ Redis, Cluster }, settings);
    return new KeyvValkey(client);
  }
  const rootNodes = clusterNodes(settings.redisUrl)?.map((url) => ({ url }));
  const address = rootNodes ? { rootNodes } : { url: settings.redisUrl };
  // By default node-redis keeps a deadline for each command, which the other clients do not.
  const store = new KeyvRedis({ ...address, commandOptions: { timeout: undefined } });
  await store.getClient();
  return store;
}

/**
 * Plain JSON replaces Keyv's serialiser, which visits every field, and the memory tier serialises nothing.
 * Both stores expire their own entries to the millisecond, so Keyv's second check is off.
 */
export default {
  async openReader(settings, load) {
    const tiers = [new Keyv(await openStore(settings), { serialization: JSON, checkExpired: false })];
    if (settings.memoryTier) tiers.unshift(new Keyv({ serialization: false, checkExpired: false }));
    // Its types name Keyv 5, but it reads through `getRaw`, which Keyv 6 has too.
    const stores = tiers as unknown as CreateCacheOptions['stores'];
    const cache = createCache({ stores, ttl: settings.ttlMs, refreshThreshold: settings.refreshMs });
    const stem = keyStem(settings);
    return { get: (id) => cache.wrap(`${stem}:${id}`, () => load(id)), close: () => cache.disconnect() };
  },
} satisfies Contender<PlainCache>;
