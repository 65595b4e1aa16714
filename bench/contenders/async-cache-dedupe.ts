import { createCache, type StorageRedisOptions } from 'async-cache-dedupe';
import type { Contender, PlainCache } from '../harness/contender.js';
import { connect } from './client.js';
import { keyStem } from './naming.js';

/** Redis storage without reference tracking. Its durations are whole seconds. */
export default {
  async openReader(settings, load) {
    const { ttlMs, refreshMs = 0 } = settings;
    // Its types name a single server's client, but it sends only commands of one key.
    const client = (await connect(settings)) as unknown as StorageRedisOptions['client'];
    const name = keyStem(settings) as 'product';
    const cache = createCache({
      ttl: (ttlMs - refreshMs) / 1000,
      stale: refreshMs / 1000,
      storage: { type: 'redis', options: { client, invalidation: false } },
    }).define(name, { serialize: String }, load);
    return { get: cache[name], close: () => client.quit() };
  },
} satisfies Contender<PlainCache>;
