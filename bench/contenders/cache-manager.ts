import KeyvRedis from '@keyv/redis';
import KeyvValkey from '@keyv/valkey';
import { createCache } from 'cache-manager';
import { Cluster, Redis } from 'iovalkey';
import { Keyv } from 'keyv';
import type { Contender, PlainCache, Settings } from '../harness/contender.js';
import { clusterNodes, connectWith } from './client.js';
import { keyStem } from './naming.js';

async function openStore(settings: Settings) {
  if (settings.client !== 'node-redis') {
    const client = await connectWith<Redis, Cluster>({ Redis, Cluster }, settings);
    // The sets are an index for `clear`, which costs memory and a transaction on each write.
    return new KeyvValkey(client, { useRedisSets: false });
  }
  const rootNodes = clusterNodes(settings.redisUrl)?.map((url) => ({ url }));
  const store = new KeyvRedis(rootNodes ? { rootNodes } : settings.redisUrl);
  await store.getClient();
  return store;
}

/** It keeps the values themselves and serialises nothing. */
function memoryStore(): Keyv {
  const keyv = new Keyv({ useKeyPrefix: false });
  keyv.serialize = undefined;
  keyv.deserialize = undefined;
  return keyv;
}

/** Plain JSON replaces Keyv's serialiser, which runs a reviver on every field. */
export default {
  async openReader(settings, load) {
    const keyv = new Keyv(await openStore(settings), {
      useKeyPrefix: false,
      serialize: JSON.stringify,
      deserialize: JSON.parse,
    });
    // As @keyv/redis's own `createKeyv` does.
    keyv.namespace = undefined;
    const stores = settings.memoryTier ? [memoryStore(), keyv] : [keyv];
    const cache = createCache({ stores, ttl: settings.ttlMs, refreshThreshold: settings.refreshMs });
    const stem = keyStem(settings);
    return { get: (id) => cache.wrap(`${stem}:${id}`, () => load(id)), close: () => cache.disconnect() };
  },
} satisfies Contender<PlainCache>;
